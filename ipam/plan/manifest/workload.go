package manifest

import (
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// A container is one program of a workload.
type container struct {
	tree.Node
	object, pod tree.Node // the workload, and the spec of its pods
	env, flags  flags
	programs    []string // what its command line names
	names       []string // those, and what its image and its own name suggest
}

func (c container) is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(c.names, name) })
}

// maxContainers bounds how often one pod's spec is gone through.
const maxContainers = 64

// workload reads a Pod, or an object with a pod template.
func (r *reader) workload(doc tree.Node) bool {
	pod := doc.Get("spec", "template", "spec").Or(doc.Get("spec"))
	understood, count := false, 0
	for n := range pod.Get("containers").Items() {
		understood = r.container(newContainer(doc, pod, n)) || understood
		if count++; count == maxContainers {
			break
		}
	}
	return understood
}

func (r *reader) container(c container) bool {
	switch {
	case c.is("kube-apiserver"):
		r.apiServerContainer(c)
	case c.is("kube-controller-manager"):
		r.controllerManagerContainer(c)
	case c.is("kube-proxy"):
		r.kubeProxyContainer(c)
	case c.is("kube-vip", "kube-vip-iptables"):
		r.kubeVIPContainer(c)
	case c.is("calico-node"):
		r.calicoContainer(c)
	case c.is("nodeipam", "node-ipam-controller"):
		r.nodeIPAMContainer(c)
	case isCloudController(c):
		r.cloudController(c)
	default:
		return false
	}
	return true
}

func newContainer(object, pod, n tree.Node) container {
	c := container{Node: n, object: object, pod: pod, env: flags{}}
	for item := range n.Get("env").Items() {
		value := item.Get("value")
		if name := item.Get("name").Text(); item.Get("valueFrom").Exists() {
			c.env.set("env.", name, item.WithText("$("+name+")"))
		} else {
			c.env.set("env.", name, value)
		}
	}
	var operands []string
	c.flags, operands = commandLine(words(n.Get("command"), n.Get("args")))
	for name, value := range c.flags {
		c.flags[name] = c.expand(value)
	}
	repository, _ := splitImage(n.Get("image").Text())
	c.programs = programs(operands, strings.HasPrefix(path.Base(repository), "hyperkube"))
	c.names = append(slices.Clone(c.programs), n.Get("name").Text(), withoutArchitecture(path.Base(repository)),
		path.Base(path.Dir(repository))+"-"+path.Base(repository))
	return c
}

// expand resolves a value that is a reference to one of the container's variables.
func (c container) expand(value tree.Node) tree.Node {
	name, isReference := strings.CutPrefix(value.Text(), "$")
	if variable := c.env[strings.Trim(name, "(){}")]; isReference && variable.Exists() {
		variable.Field = value.Field
		return variable
	}
	return value
}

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

func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if i := strings.LastIndex(image, ":"); i > strings.LastIndex(image, "/") {
		return image[:i], image[i+1:]
	}
	return image, ""
}

func withoutArchitecture(name string) string {
	for _, suffix := range []string{"-amd64", "-arm64", "-arm", "-ppc64le", "-s390x"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}

// imageTag returns the tag of the image at n, in its place.
func imageTag(n tree.Node) tree.Node {
	_, tag := splitImage(n.Text())
	return n.WithText(tag)
}

// isWindows reports whether c runs on Windows nodes only.
func (c container) isWindows() bool {
	selector := c.pod.Get("nodeSelector")
	return selector.Get("kubernetes.io/os").Or(selector.Get("beta.kubernetes.io/os")).Or(c.pod.Get("os", "name")).Text() == "windows" ||
		c.pod.Get("securityContext", "windowsOptions").Exists() ||
		strings.Contains(c.object.Get("metadata", "name").Text(), "windows")
}
