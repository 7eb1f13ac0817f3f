package reader

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/proxymode"
)

// A Container is one program of a workload.
type Container struct {
	tree.Node
	Object, Pod tree.Node // the workload, and the spec of its pods
	Env, Flags  field.Flags
	Programs    []string // what its command line names
	Names       []string // those, and what its image and its own name suggest
}

// Is reports whether c has one of the names.
func (c Container) Is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(c.Names, name) })
}

// IsPatch reports whether c has no image, or a placeholder for some of its flags,
// so that what it lacks means nothing.
func (c Container) IsPatch() bool {
	return !c.Get("image").Exists() || c.Flags[field.OtherFlags].Exists()
}

// IsPowerShell reports whether c's command is either edition of PowerShell.
func (c Container) IsPowerShell() bool {
	return len(c.Programs) > 0 && (strings.EqualFold(c.Programs[0], "powershell") || c.Programs[0] == "pwsh")
}

// maxContainers limits how many times one pod's spec is scanned.
const maxContainers = 64

// workload reads a Pod, or an object with a pod template.
func (c *Context) workload(doc tree.Node) bool {
	pod := doc.Get("spec", "template", "spec").Or(doc.Get("spec"))
	understood, count := false, 0
	for n := range pod.Get("containers").Items() {
		container := newContainer(doc, pod, n)
		if container.isHostedControlPlane() {
			c.hosted, understood = append(c.hosted, container), true
		} else {
			understood = c.container(container) || understood
		}
		if count++; count == maxContainers {
			break
		}
	}
	if understood {
		c.CheckTypes(pod, field.Types{
			Decoder: field.APIServer, Bools: "hostNetwork", Lists: "containers[].command containers[].args",
			Strings: "containers[].command[] containers[].args[] containers[].env[].value",
		})
	}
	return understood
}

func (c *Context) container(container Container) bool {
	c.recordProgram(container)
	understood := c.offer(func(r Reader) bool { return r.Container != nil && r.Container(container) })
	if understood {
		c.CheckFlags(container.Flags)
	}
	return understood
}

// isHostedControlPlane reports whether c is a control plane that runs as an ordinary
// application. It belongs to another cluster than the one that it runs in.
func (c Container) isHostedControlPlane() bool {
	if !c.Is("kube-apiserver", "kube-controller-manager") || c.Pod.Get("hostNetwork").IsTrue() {
		return false
	}
	namespace := c.Object.Get("metadata", "namespace").Text()
	return namespace != "" && namespace != "kube-system"
}

// OnContainer returns a hook that calls read for containers with one of the names.
func OnContainer(read func(Container), names ...string) func(Container) bool {
	return func(c Container) bool {
		if !c.Is(names...) {
			return false
		}
		read(c)
		return true
	}
}

func newContainer(object, pod, n tree.Node) Container {
	c := Container{Node: n, Object: object, Pod: pod, Env: field.Flags{}}
	for item := range n.Get("env").Items() {
		value := item.Get("value")
		if name := item.Get("name").Or(item).Text(); item.Get("valueFrom", "fieldRef").Exists() {
			c.Env.Set("env.", name, item.WithText(field.DownwardAPI))
		} else if item.Get("valueFrom").Exists() {
			c.Env.Set("env.", name, item.WithText("$("+name+")"))
		} else {
			c.Env.Set("env.", name, value)
		}
	}
	var operands []string
	c.Flags, operands = field.CommandLine(n.Get("command"), n.Get("args"))
	for name, value := range c.Flags {
		c.Flags[name] = c.expand(value)
	}
	repository, _ := field.SplitImage(n.Get("image").Text())
	c.Programs = programs(operands, strings.HasPrefix(path.Base(repository), "hyperkube"))
	c.Names = append(slices.Clone(c.Programs), n.Get("name").Text(), withoutArchitecture(path.Base(repository)),
		path.Base(path.Dir(repository))+"-"+path.Base(repository))
	return c
}

// reference matches $(NAME), as the kubelet writes a variable, and a shell's forms.
var reference = regexp.MustCompile(`\$(\([\w.-]+\)|\{\w+\}|\w+)`)

// expand resolves the references in value to the container's variables.
func (c Container) expand(value tree.Node) tree.Node {
	text := value.Text()
	expanded := reference.ReplaceAllStringFunc(text, func(ref string) string {
		variable := c.Env[strings.Trim(ref, "$(){}")]
		if !variable.Exists() || ref != text && len(variable.Text()) > maxExpansion {
			return ref
		}
		if ref == text { // The variable is then the place to change.
			variable.Field, value = value.Field, variable
		}
		return variable.Text()
	})
	if expanded == text {
		return value
	}
	return value.WithText(expanded)
}

// maxExpansion is longer than any range, and keeps many references from multiplying a long value.
const maxExpansion = 100

// programs returns the names that the operands have as programs. To hyperkube,
// "proxy" is kube-proxy.
func programs(operands []string, hyperkube bool) []string {
	var names []string
	for _, operand := range operands {
		name := strings.TrimSuffix(path.Base(strings.ReplaceAll(operand, `\`, "/")), ".exe")
		if hyperkube = hyperkube || name == "hyperkube"; hyperkube && !strings.HasPrefix(name, "kube-") {
			name = "kube-" + name
		}
		names = append(names, name)
	}
	return names
}

func withoutArchitecture(name string) string {
	for _, suffix := range []string{"-amd64", "-arm64", "-arm", "-ppc64le", "-s390x"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}

// OS returns the only OS that c can run on, or "" if its spec does not say.
func (c Container) OS() proxymode.OS {
	selector := c.Pod.Get("nodeSelector")
	if os := selector.Get("kubernetes.io/os").Or(selector.Get("beta.kubernetes.io/os")).Or(c.Pod.Get("os", "name")); os.Exists() && !field.IsPlaceholder(os.Text()) {
		return proxymode.OS(os.Text())
	}
	required := c.Pod.Get("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
	for rule := range field.Single(required).Get("matchExpressions").Items() {
		if values := rule.Get("values").Texts(); strings.HasSuffix(rule.Get("key").Text(), "kubernetes.io/os") && len(values) == 1 {
			if (values[0] == string(proxymode.Windows)) == (rule.Get("operator").Text() == "In") {
				return proxymode.Windows
			}
			return proxymode.Linux
		}
	}
	program := strings.ToLower(c.Get("command").Or(c.Get("args")).Text())
	if selector.HasAny("node.kubernetes.io/windows-build") || c.Pod.Get("securityContext").HasAny("windowsOptions") ||
		c.Get("securityContext").HasAny("windowsOptions") || slices.Contains([]string{".exe", ".ps1"}, path.Ext(program)) || program == "powershell" {
		return proxymode.Windows
	}
	return ""
}
