package resolve

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/internal/component"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
)

// cniPools applies the rules by which a CNI's pools follow the installer's pod range.
func (r resolver) cniPools(pods statement.Value) {
	shared := slices.DeleteFunc(slices.Clone(pods.Networks), func(n plan.Network) bool { return !row(n).SharesPodRange })
	if len(shared) > 0 && len(shared) <= len(field.Families) && row(shared[0]).BoundsPools {
		r.checkOperatorPools(shared)
	}
	if pods.Exists() && pods.Text == "" {
		return // what a default pool would follow is unknown
	}
	done := map[plan.Component]bool{}
	for _, pool := range r.OperatorPools {
		done[pool.Component] = true
	}
	for _, pool := range slices.Backward(r.DefaultPools) {
		if !done[pool.Component] {
			done[pool.Component] = true
			r.defaultPool(pool, shared)
		}
	}
}

func (r resolver) defaultPool(pool statement.Ranges, shared []plan.Network) {
	if r.has(func(n plan.Network) bool {
		return n.Component == pool.Component && n.Role == plan.RolePod && !n.Draining
	}) {
		return
	}
	cni := component.Of(pool.Component)
	ranges := []string{cni.DefaultPods.IPv4}
	if cni.FollowsPods && len(shared) > 0 {
		ranges = strings.Split(field.RangesText(shared), ",")
	}
	r.Add(field.Syntax{Component: pool.Component, Role: pool.Role}.Defaults(pool.At, ranges...)...)
}

// checkOperatorPools reports pools outside the pod range that their operator finds.
func (r resolver) checkOperatorPools(pods []plan.Network) {
	for _, list := range r.OperatorPools {
		for _, pool := range list.Networks {
			if pool.Role != plan.RolePod || slices.ContainsFunc(pods, func(n plan.Network) bool { return n.Range.Covers(pool.Range) }) {
				continue
			}
			r.Report(plan.SeverityError, plan.CodePodRangeMismatch,
				fmt.Sprintf("%s: outside %s's pod range %s, so %s's operator refuses to install",
					field.Describe(list.At), row(pods[0]).Validates.By, field.RangesText(pods), row(pool).Title),
				"use a pool within "+field.RangesText(pods), pool.Source, pods[0].Source)
		}
	}
}
