package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// overrides are what flags state in place of the files, or beside them.
type overrides struct {
	version  proxymode.Version
	reserved []cidr.Range
	// ranges is nil if the command has no flags for them.
	ranges map[rangeKey][]cidr.Range
}

// A rangeKey is a role in one cluster or, with no name, in all.
type rangeKey struct {
	cluster string
	role    plan.Role
}

var rangeFlags = map[plan.Role]string{plan.RolePod: "pods", plan.RoleService: "services"}

// declareRanges declares --pods and --services.
func (o *overrides) declareRanges(flags *flag.FlagSet, more string) {
	o.ranges = map[rangeKey][]cidr.Range{}
	for role, name := range rangeFlags {
		flags.Func(name, fmt.Sprintf("use these `CIDRS` as the %s range, whatever the files say%s", role, more), func(s string) error {
			key := rangeKey{role: role}
			if cluster, rest, ok := strings.Cut(s, "="); ok {
				key.cluster, s = cluster, rest
			}
			ranges, err := parseRanges(s)
			if slices.ContainsFunc(ranges, func(r cidr.Range) bool { p, ok := r.Prefix(); return !ok || p.IsSingleIP() }) {
				return errors.New("give a CIDR, such as 10.50.0.0/16, rather than an address or from-to")
			}
			o.ranges[key] = distinct.Values(append(o.ranges[key], ranges...))
			return err
		})
	}
}

// requireClusters fails if a range is stated for a cluster that is not among these.
func (o *overrides) requireClusters(clusters map[string][]string) error {
	var unknown []string
	for key := range o.ranges {
		if key.cluster != "" && clusters[key.cluster] == nil {
			unknown = append(unknown, fmt.Sprintf("--%s names the cluster %q, but no --cluster does", rangeFlags[key.role], key.cluster))
		}
	}
	if len(unknown) > 0 {
		return errors.New(slices.Min(unknown))
	}
	return nil
}

func (o *overrides) apply(cluster string, c plan.Cluster) plan.Cluster {
	if !o.version.IsZero() {
		c.Version = o.version
		delete(c.Sources, "version")
	}
	for _, role := range []plan.Role{plan.RolePod, plan.RoleService} {
		ranges, ok := o.ranges[rangeKey{cluster, role}]
		if !ok {
			ranges = o.ranges[rangeKey{"", role}]
		}
		c = c.WithRanges(role, ranges, plan.Source{Field: "--" + rangeFlags[role]})
	}
	for _, r := range o.reserved {
		c.Networks = append(c.Networks, plan.Network{Role: plan.RoleReserved, Range: r, Source: plan.Source{Field: "--reserve"}})
	}
	return c
}
