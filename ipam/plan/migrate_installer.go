package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam/plan/internal/component"
)

// isSetting reports whether n is a pod or service range in an installer's config
// or in the control plane's flags.
func (n Network) isSetting() bool {
	return (n.Role == RolePod || n.Role == RoleService) && n.precedence() != component.None && !n.isObject()
}

// statements returns the pod ranges in the installer's config and the control plane's flags.
func (m *migrator) statements() []Network {
	return filter(m.withRole(RolePod), func(n Network) bool {
		return n.isSetting() && !m.isPool(n)
	})
}

// installerRanges returns the pod ranges that the installer hands to other components.
func (m *migrator) installerRanges() []cidr.Range {
	return rangesOf(withoutRepeats(filter(m.statements(), statedBy(RolePod, m.installer))))
}

// setStatements returns the edits that write ranges wherever stated has them.
func (m *migrator) setStatements(role Role, stated []Network, ranges []cidr.Range) []edit {
	if len(stated) == 0 {
		stated = []Network{{Component: m.installer}}
	}
	var edits []edit
	for _, n := range distinct.By(stated, func(n Network) Component { return n.Component }) {
		keys := cmp.Or(n.row().Reconfigure, component.Of("").Reconfigure)
		key := keys.PodKey
		if role == RoleService {
			key = keys.ServiceKey
		}
		edits = append(edits, m.setRanges(key, keys.Lists, statedBy(role, n.Component), Network{Role: role, Component: n.Component}, ranges))
	}
	return edits
}

// An installerChange is what one step writes in the installer's config.
type installerChange struct {
	pods, services []cidr.Range // nil if they stay
	others         []edit
}

func (m *migrator) changeInstaller(change installerChange, why ...string) {
	var pods, services []edit
	if change.pods != nil {
		pods = m.setStatements(RolePod, m.statements(), change.pods)
		pods = append(pods, m.followInstaller(change.pods)...)
	}
	if change.services != nil {
		services = m.setServices(change.services)
	}
	how := slices.Concat(why, []string{m.settings.Apply})
	if changes(m.state, services...) {
		how = append(how, m.settings.ApplyServices)
	}
	if changes(m.state, pods...) && (m.bundlesNetwork() || !m.ProxyDisabled) {
		how = append(how, m.settings.ApplyPods)
		if m.bundlesNetwork() {
			how = append(how, m.applyCNI())
		}
	}
	m.add(slices.Concat(pods, services, change.others), how...)
}

// followInstaller returns the changes that the installer makes when its pod range changes.
func (m *migrator) followInstaller(ranges []cidr.Range) []edit {
	var edits []edit
	if networks := m.podsUsedAs(component.CoversNodes); m.bundlesNetwork() && len(networks) > 0 {
		edits = append(edits, implied(m.setStatements(RolePod, networks, ranges)[0]))
	}
	if m.proxyFollows() && m.statedClusterCIDR() != nil {
		edits = append(edits, implied(m.setClusterCIDR(ranges)))
	}
	return edits
}

func (m *migrator) controllerFlag(name, value string) string {
	return "set " + fmt.Sprintf(m.settings.ControllerFlag, name, value)
}

// setAllocation returns the edit that turns kube-controller-manager's node IPAM on or off.
func (m *migrator) setAllocation(on bool) edit {
	allocator := CNI
	if on {
		allocator = ControllerManager
	}
	text := m.controllerFlag("allocate-node-cidrs", strconv.FormatBool(on)) + at(m.source("allocator"))
	return set(text, func(c *Cluster) *Allocator { return &c.Allocator }, allocator)
}

// setMasks returns the edits that give kube-controller-manager the target's node
// masks. It exits on a mask flag that does not match its families.
func (m *migrator) setMasks() []edit {
	var edits []edit
	stated := m.withBits(m.statements())
	before := familiesOf(stated)
	for _, t := range m.target {
		f := t.Range.Family()
		differs := m.nodeBits(f) != t.Bits || slices.ContainsFunc(ofFamily(stated, f), func(n Network) bool { return n.Bits != t.Bits })
		// The mask may be in the flag for both families, which dual-stack rules out.
		if differs || len(before) == 1 && len(m.target) == 2 && t.Bits != defaultBits(f) {
			edits = append(edits, m.setMask(f, t.Bits))
		}
	}
	if len(edits) > 0 || len(before) == 1 && len(m.target) == 2 {
		edits = append(edits, manual("remove node-cidr-mask-size if it is set"))
	}
	for _, f := range before {
		if !m.hasFamily(f) {
			edits = append(edits, manual("remove %s if it is set", component.MaskFlag(f)))
		}
	}
	return edits
}

// masksToValidate returns the edits for an installer that checks the node masks
// against its range even if kube-controller-manager does not allocate.
func (m *migrator) masksToValidate() []edit {
	var edits []edit
	rules := component.Of(m.installer).Validates
	for _, t := range m.target {
		f, length := t.Range.Family(), prefixBits(t.Range)
		bits := min(max(m.nodeBits(f), length), length+rules.MaxMaskGap)
		if rules.MaxMaskGap > 0 && !rules.MaskIfAllocating && bits != m.nodeBits(f) {
			edits = append(edits, m.setMask(f, bits))
		}
	}
	return edits
}

func (m *migrator) setMask(f cidr.Family, bits int) edit {
	text := m.controllerFlag(component.MaskFlag(f), strconv.Itoa(bits))
	if key := m.settings.MaskKeys.Of(f); key != "" {
		text = fmt.Sprintf("set %s to %d", key, bits)
	}
	return edit{text + at(m.maskSource(f)), func(c *Cluster) bool {
		*byFamily(f, &c.IPv4Bits, &c.IPv6Bits) = bits
		c.Networks = slices.Clone(c.Networks)
		for i, n := range c.Networks {
			if n.isSetting() && n.Range.Family() == f {
				c.Networks[i].Bits = 0
			}
		}
		return true
	}}
}
