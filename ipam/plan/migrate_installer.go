package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/distinct"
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
		if role == RoleService && len(n.row().Programs) > 0 { // Two programs have that flag.
			key = n.row().Title + "'s " + key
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
	if change.pods != nil && (!m.isOriginal(change.pods) || changes(m.state, m.setPods(change.pods)...)) {
		pods = m.setPods(change.pods)
	}
	if change.services != nil {
		services = m.setServices(change.services)
	}
	edits := slices.Concat(pods, services, restarting(KubeControllerManager, change.others...))
	// A step that the input has in full may have been applied only in part.
	applies := func(part []edit) bool {
		return changes(m.state, part...) || len(part) > 0 && !changes(m.input, part...) && (!changes(m.state, edits...) || m.whyUnconfirmed(part) != "")
	}
	how := slices.Concat(why, []string{m.settings.Apply})
	if applies(services) {
		how = append(how, m.settings.ApplyServices)
	}
	if applies(pods) && (m.bundlesNetwork() || !m.ProxyDisabled) {
		how = append(how, m.settings.ApplyPods)
		if m.bundlesNetwork() {
			how = append(how, m.applyCNI())
		}
		if m.proxyFollows() && !slices.Equal(m.clusterCIDR(), m.installerRanges()) {
			how = append(how, "kube-proxy has another range: if its own settings give it one, remove that.")
		}
	}
	m.add(edits, how...)
}

func (m *migrator) setPods(ranges []cidr.Range) []edit {
	return append(restarting(KubeControllerManager, m.setStatements(RolePod, m.statements(), ranges)...), m.followInstaller(ranges)...)
}

// followInstaller returns the changes that the installer makes when its pod range changes.
func (m *migrator) followInstaller(ranges []cidr.Range) []edit {
	var edits []edit
	if networks := m.podsUsedAs(component.CoversNodes); m.bundlesNetwork() && len(networks) > 0 {
		edits = append(edits, implied(m.setStatements(RolePod, networks, ranges)[0]))
	}
	if m.bundlesNetwork() { // It must restart, even if its own config is not in the input.
		edits = append(edits, edit{apply: func(*Cluster) bool { return false }, restarts: m.cniProgram()})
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
	text := m.controllerFlag("allocate-node-cidrs", strconv.FormatBool(on)) + at(m.source("allocator"))
	return edit{text: text, apply: func(c *Cluster) bool {
		was := c.Allocator == ControllerManager || c.controllerManagerIPAMIsOn()
		switch {
		case on:
			c.Allocator, c.ControllerManagerIPAM = ControllerManager, nil
		case c.Allocator == Tolerant:
			if was {
				c.ControllerManagerIPAM = new(bool)
			}
		default:
			c.Allocator = CNI
		}
		return was != on
	}}
}

// setMasks returns the edits that give kube-controller-manager the target's node
// masks. It exits on a mask flag that does not match its families.
func (m *migrator) setMasks() []edit {
	var edits []edit
	addsFamily := len(familiesOf(m.statements())) == 1 && len(m.target) == 2
	for _, t := range m.target {
		f := t.Range.Family()
		// The mask may be in the flag for both families, which dual-stack rules out.
		mustMove := addsFamily && t.Bits != defaultBits(f)
		mayBeUnapplied := m.askedBits(f) != 0 && !m.Running[KubeControllerManager]
		if mask := m.setMask(f, t.Bits); changes(m.state, mask) || mayBeUnapplied {
			edits = append(edits, mask)
		} else if mustMove {
			edits = append(edits, manual("%s", mask.text))
		}
	}
	if addsFamily || changes(m.state, edits...) {
		edits = append(edits, edit{text: "remove " + component.GenericMaskFlag + " if it is set", apply: func(c *Cluster) bool {
			c.AllocatorFlags.Mask = false
			return true
		}})
	}
	return append(edits, m.removeMasks()...)
}

// removeMasks returns the edits that remove the mask of a family that is dropped,
// on which kube-controller-manager would exit.
func (m *migrator) removeMasks() []edit {
	var edits []edit
	for _, f := range filter(bothFamilies, func(f cidr.Family) bool { return !m.hasFamily(f) }) {
		hasRange := slices.ContainsFunc(m.state.Networks, func(n Network) bool {
			return n.Role == RolePod && n.isSetting() && !m.isPool(n) && n.Range.Family() == f
		})
		hasFlag := byFamily(f, m.state.IPv4Bits, m.state.IPv6Bits) != 0 && m.settings.MaskKeys.Of(f) == "" && m.maskSource(f).Field != ""
		if hasRange || hasFlag {
			edits = append(edits, manual("remove %s%s if it is set", component.MaskFlag(f), at(m.maskSource(f))), implied(m.setMask(f, 0)))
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
	return edit{text: text + at(m.maskSource(f)), apply: func(c *Cluster) bool {
		changed := c.nodeBits(f) != cmp.Or(bits, defaultBits(f))
		if changed || bits == 0 {
			*byFamily(f, &c.IPv4Bits, &c.IPv6Bits) = bits
		}
		if isFlag := byFamily(f, &c.AllocatorFlags.MaskIPv4, &c.AllocatorFlags.MaskIPv6); changed && m.settings.MaskKeys.Of(f) == "" {
			*isFlag = true
		}
		c.Networks = slices.Clone(c.Networks)
		for i, n := range c.Networks {
			if n.isSetting() && n.Range.Family() == f && n.Bits != 0 && n.Bits != bits {
				c.Networks[i].Bits, changed = 0, true
			}
		}
		return changed
	}}
}
