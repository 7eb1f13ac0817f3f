package reader

import (
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// recordProgram records what shows whether a container runs with its present settings.
func (c *Context) recordProgram(container Container) {
	row := component.RunningAs(container.Names)
	if row == nil || container.IsPatch() || container.OS() == proxymode.Windows {
		return
	}
	object := container.Object
	p := statement.Program{
		Component: plan.Component(row.Name), Flags: container.Flags,
		IsPod: !object.Get("spec", "template").Exists(), Created: object.Get("metadata", "creationTimestamp").Text(),
		ConfigMaps: []string{inNamespace(object, row.ConfigMap)},
	}
	p.Scheduled = p.IsPod && !container.Pod.Get("nodeName").IsEmpty()
	if status := object.Get("status"); status.HasAny("phase", "conditions", "numberReady", "observedGeneration") {
		ready := isReady(status) && !object.Get("metadata").HasAny("deletionTimestamp")
		p.Ready = &ready
	}
	for volume := range container.Pod.Get("volumes").Items() {
		p.ConfigMaps = append(p.ConfigMaps, inNamespace(object, volume.Get("configMap", "name").Text()))
	}
	c.AddProgram(p)
}

// isReady reads the status of a Pod, a DaemonSet or a Deployment.
func isReady(status tree.Node) bool {
	for condition := range status.Get("conditions").Items() {
		if condition.Get("type").Text() == "Ready" {
			return condition.Get("status").IsTrue()
		}
	}
	pods := status.Get("numberReady").Or(status.Get("readyReplicas")).Text()
	return pods != "" && pods != "0"
}

// recordEdit records when a ConfigMap last changed, which only its managed fields show.
func (c *Context) recordEdit(configMap tree.Node) {
	var last string
	for entry := range configMap.Get("metadata", "managedFields").Items() {
		last = max(last, entry.Get("time").Text())
	}
	c.ConfigMapEdited(inNamespace(configMap, configMap.Get("metadata", "name").Text()), last)
}

func inNamespace(of tree.Node, name string) string {
	return of.Get("metadata", "namespace").Text() + "/" + name
}
