// Package strictjson decodes stored state so that nothing in it is dropped. A key
// that encoding/json ignores or overwrites may have named addresses that are in use.
package strictjson

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// KeyError reports a key that is unknown or repeated.
type KeyError struct {
	Key    string // as it was written
	Reason string // with the remedy
}

func (e *KeyError) Error() string { return fmt.Sprintf("key %q %s", e.Key, e.Reason) }

// Unmarshal is like [json.Unmarshal], but fails with a [*KeyError] if a key of a
// struct is unknown or repeated. Each field must have a json tag.
func Unmarshal[T any](data []byte, v *T) error {
	if !json.Valid(data) {
		return json.Unmarshal(data, v) // which says why
	}
	if err := checkKeys(data, reflect.TypeFor[T]()); err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// checkKeys checks valid JSON. It leaves a value of the wrong type to json.Unmarshal.
func checkKeys(data []byte, t reflect.Type) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if decodesItself(t) {
		return nil
	}
	switch t.Kind() {
	case reflect.Struct:
		return checkFields(data, t)
	case reflect.Slice:
		var items []json.RawMessage
		_ = json.Unmarshal(data, &items) // anything but an array has no items
		for _, item := range items {
			if err := checkKeys(item, t.Elem()); err != nil {
				return err
			}
		}
	}
	return nil
}

func decodesItself(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[json.Unmarshaler]()) || t.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func checkFields(data []byte, t reflect.Type) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	names, seen := make([]string, t.NumField()), make([]bool, t.NumField())
	for i := range names {
		names[i], _, _ = strings.Cut(t.Field(i).Tag.Get("json"), ",")
	}
	for decoder.More() {
		token, _ := decoder.Token()
		key := token.(string)
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
		switch {
		case i < 0:
			return &KeyError{key, "is unknown; use one of " + strings.Join(names, ", ")}
		case seen[i]:
			return &KeyError{key, "is repeated; give it once, with all of its values"}
		}
		seen[i] = true
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if err := checkKeys(value, t.Field(i).Type); err != nil {
			return err
		}
	}
	return nil
}
