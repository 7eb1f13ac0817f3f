package ipam

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An enum gives the values of a small integer type their text.
type enum[T ~uint8] struct {
	typeName string
	field    string   // the field to name in errors
	names    []string // by value
}

func (e enum[T]) valid(v T) bool { return int(v) < len(e.names) }

func (e enum[T]) string(v T) string {
	if !e.valid(v) {
		return fmt.Sprintf("%s(%d)", e.typeName, uint8(v))
	}
	return e.names[v]
}

func (e enum[T]) marshal(v T) ([]byte, error) {
	if !e.valid(v) {
		return nil, e.unknown(e.string(v))
	}
	return []byte(e.names[v]), nil
}

func (e enum[T]) unmarshal(v *T, text []byte) error {
	i := slices.IndexFunc(e.names, func(name string) bool { return strings.EqualFold(name, string(text)) })
	if i < 0 && len(text) > 0 {
		return e.unknown(string(text))
	}
	*v = T(max(i, 0))
	return nil
}

func (e enum[T]) marshalJSON(v T) ([]byte, error) {
	text, err := e.marshal(v)
	if err != nil {
		return nil, err
	}
	return json.Marshal(string(text))
}

func (e enum[T]) unmarshalJSON(v *T, data []byte) error {
	if n, err := strconv.ParseUint(string(data), 10, 8); err == nil && e.valid(T(n)) {
		*v = T(n)
		return nil
	}
	var text *string
	if json.Unmarshal(data, &text) != nil {
		return e.unknown(string(data))
	}
	if text == nil {
		return nil
	}
	return e.unmarshal(v, []byte(*text))
}

func (e enum[T]) unknown(text string) *Error {
	choices := strings.TrimPrefix(strings.Join(e.names, ", "), ", ")
	return invalidf(e.field, "%q is unknown; use one of %s", text, choices)
}
