package strictjson

import (
	"encoding/json"
	"time"
)

// FromYAML decodes YAML by the rules of v's JSON. It serves the method
//
//	UnmarshalYAML(unmarshal func(any) error) error
//
// which the yaml packages call, and which needs no import.
func FromYAML(unmarshal func(any) error, v json.Unmarshaler) error {
	var root yamlValue
	if err := root.UnmarshalYAML(unmarshal); err != nil {
		return err
	}
	data, err := json.Marshal(root)
	if err != nil {
		return err
	}
	return v.UnmarshalJSON(data)
}

// A yamlValue is like the result of decoding into an empty interface, except
// that a name such as 2030-01-01 stays the text that it is.
type yamlValue struct{ value any }

func (y yamlValue) MarshalJSON() ([]byte, error) { return json.Marshal(y.value) }

func (y *yamlValue) UnmarshalYAML(unmarshal func(any) error) error {
	if err := unmarshal(&y.value); err != nil {
		return err
	}
	switch y.value.(type) {
	case map[string]any, map[any]any:
		y.value = new(map[string]*yamlValue)
	case []any:
		y.value = new([]*yamlValue)
	case time.Time:
		y.value = new(string)
	default:
		return nil
	}
	return unmarshal(y.value)
}
