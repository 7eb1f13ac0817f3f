package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// PoolsConfigMap returns m's PoolsFile as the ConfigMap that examples/nodeipam
// mounts, in YAML. If the files hold the running one, the result has its name,
// namespace, labels, annotations and other entries. The error wraps [ErrSyntax] if
// part of that could not be read.
func PoolsConfigMap(m plan.Migration, files ...File) ([]byte, error) {
	r := new(session).read(files, nil)
	running := r.statements.PoolsEntry
	unapplied := slices.IndexFunc(r.overlays.Problems, func(p kustomize.Problem) bool {
		return p.Cause == kustomize.Unsupported || p.Cause == kustomize.Missing
	})
	if unapplied >= 0 && r.overlays.Touches(running.ConfigMap.File) {
		at := field.Source(r.overlays.Problems[unapplied].At)
		return nil, &Error{at, "this was not applied, and may change the pools' ConfigMap; pass the output of kustomize build, or the running ConfigMap", ErrSyntax}
	}
	text, key := []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: nodeipam, namespace: kube-system}, data: {}}`), "pools.yaml"
	if running.ConfigMap.Exists() {
		text, key = running.ConfigMap.JSON(), running.Key
	}
	var configMap struct {
		APIVersion string            `yaml:"apiVersion"`
		Kind       string            `yaml:"kind"`
		Metadata   map[string]any    `yaml:"metadata"`
		Immutable  bool              `yaml:"immutable,omitempty"`
		Data       map[string]string `yaml:"data"`
		BinaryData map[string]string `yaml:"binaryData,omitempty"`
	}
	if yaml.Unmarshal(text, &configMap) != nil || bytes.Contains(text, []byte(tree.Placeholder)) {
		return nil, &Error{field.Source(running.ConfigMap), "the pools' ConfigMap has a value that could not be read, and a new one would lose it; render or correct it", ErrSyntax}
	}
	configMap.APIVersion, configMap.Kind, configMap.Data[key] = "v1", "ConfigMap", m.PoolsFile
	for name := range strings.FieldsSeq("uid resourceVersion generation creationTimestamp managedFields selfLink") { // The API server's own.
		delete(configMap.Metadata, name)
	}
	if annotations, ok := configMap.Metadata["annotations"].(map[string]any); ok {
		if delete(annotations, "kubectl.kubernetes.io/last-applied-configuration"); len(annotations) == 0 {
			delete(configMap.Metadata, "annotations")
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(configMap); err != nil {
		return nil, fmt.Errorf("manifest: writing the pools' ConfigMap: %w", err)
	}
	return out.Bytes(), nil
}
