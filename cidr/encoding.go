package cidr

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"net/netip"
	"strings"
)

// encoding/json needs only the text methods, but Kubernetes' conversion to and
// from unstructured objects calls only the JSON ones. No value's text has a
// character that JSON escapes.

// MarshalJSON returns the text of r as a JSON string.
func (r Range) MarshalJSON() ([]byte, error) {
	return append(r.appendTo(append(make([]byte, 0, usualTextLen), '"')), '"'), nil
}

// MarshalJSON returns the text of d as a JSON string.
func (d DualStack) MarshalJSON() ([]byte, error) {
	return append(d.appendTo(append(make([]byte, 0, usualTextLen), '"')), '"'), nil
}

// MarshalJSON returns the text of f as a JSON string.
func (f Family) MarshalJSON() ([]byte, error) {
	text, err := f.MarshalText()
	if err != nil {
		return nil, err
	}
	return []byte(`"` + string(text) + `"`), nil
}

// UnmarshalJSON reads a JSON string as [Range.UnmarshalText] does, and ignores null.
func (r *Range) UnmarshalJSON(data []byte) error { return fromJSON(data, r.set) }

// UnmarshalJSON reads a JSON string as [DualStack.UnmarshalText] does, and ignores null.
func (d *DualStack) UnmarshalJSON(data []byte) error { return fromJSON(data, d.set) }

// UnmarshalJSON reads a JSON string as [Family.UnmarshalText] does, and ignores
// null. It also reads the numbers 4, 6 and 0, since Kubernetes' unstructured
// converter writes any integer field of a struct as a number.
func (f *Family) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case "0", "4", "6":
		*f = Family(data[0] - '0')
		return nil
	}
	return fromJSON(data, f.set)
}

func fromJSON(data []byte, set func(string) error) error {
	// A second decoder for each value would double the time to read a document.
	if n := len(data); n >= 2 && data[0] == '"' && data[n-1] == '"' && bytes.IndexByte(data, '\\') < 0 {
		return set(string(data[1 : n-1]))
	}
	var s *string
	if err := json.Unmarshal(data, &s); err != nil || s == nil {
		return err // left as it is, so that encoding/json can add the field's name
	}
	return set(*s)
}

// UnmarshalYAML reads a YAML string as [Range.UnmarshalText] does. Without it,
// yaml.v3 would read any mapping as the zero Range.
func (r *Range) UnmarshalYAML(unmarshal func(any) error) error { return fromYAML(unmarshal, r.set) }

// UnmarshalYAML reads a YAML string as [DualStack.UnmarshalText] does. Without
// it, yaml.v3 would read any mapping as the zero DualStack.
func (d *DualStack) UnmarshalYAML(unmarshal func(any) error) error { return fromYAML(unmarshal, d.set) }

func fromYAML(unmarshal func(any) error, set func(string) error) error {
	var s string
	if err := unmarshal(&s); err != nil {
		return err
	}
	return set(s)
}

// Value returns the text of r for database/sql, or NULL for the zero Range. A
// text column holds any Range, and PostgreSQL's cidr and inet hold one that is a prefix.
func (r Range) Value() (driver.Value, error) {
	if r.IsZero() {
		return nil, nil
	}
	return r.String(), nil
}

// Value returns the text of d for database/sql, or NULL if d is empty. A text
// column holds any DualStack, and PostgreSQL's cidr and inet hold one with one prefix.
func (d DualStack) Value() (driver.Value, error) {
	if d.IsZero() {
		return nil, nil
	}
	return d.String(), nil
}

// Scan reads a column for database/sql, as [Range.UnmarshalText] reads text.
// NULL gives the zero Range.
func (r *Range) Scan(column any) error { return fromColumn(column, r.set) }

// Scan reads a column for database/sql, as [DualStack.UnmarshalText] reads text.
// NULL gives the zero DualStack. An address alone is its /32 or /128, since
// PostgreSQL's inet leaves that length out.
func (d *DualStack) Scan(column any) error {
	return fromColumn(column, func(s string) error {
		if strings.Contains(s, "/") {
			return d.set(s)
		}
		if a, err := netip.ParseAddr(s); err == nil && isPlain(a) {
			s = PrefixOfAddr(a).String()
		}
		return d.set(s)
	})
}

func fromColumn(column any, set func(string) error) error {
	switch column := column.(type) {
	case nil:
		return set("")
	case string:
		return set(column)
	case []byte:
		return set(string(column))
	}
	return invalidf("the column holds a %T; use one that holds text, cidr or inet", column)
}
