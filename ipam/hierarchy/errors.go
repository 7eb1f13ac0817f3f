package hierarchy

import (
	"fmt"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
)

func invalidf(field, format string, args ...any) error {
	return &ipam.Error{Err: ipam.ErrInvalid, Field: field, Detail: fmt.Sprintf(format, args...)}
}

func conflictf(holder string, f ipnum.Family, format string, args ...any) error {
	return &ipam.Error{Err: ipam.ErrConflict, Holder: holder, Family: cidr.Family(f), Detail: fmt.Sprintf(format, args...)}
}

// errNoRoom says why parent has no block of this order for the child at path.
func errNoRoom(path string, parent *network, f ipnum.Family, order uint8) error {
	err := &ipam.Error{Err: ipam.ErrExhausted, Pool: parent.path, Family: cidr.Family(f)}
	remedy := "extend"
	if parent.parent == nil {
		remedy = "import more space into"
	}
	var cause string
	instead := "ask for less"
	switch largest, ok := parent.largestFree(f); {
	case !parent.hasFamily(f):
		err.Err, cause = ipam.ErrNoPool, fmt.Sprintf("has no %v block", err.Family)
		instead = "ask for no " + err.Family.String()
	case ok:
		cause = fmt.Sprintf("has nothing free that is larger than %v", largest.Prefix())
	default:
		cause, instead = fmt.Sprintf("has no free %v address", err.Family), "delete or shrink a network"
	}
	err.Detail = fmt.Sprintf("%s needs an %v /%d, but %s %s; %s, or %s %s",
		quote(path), err.Family, f.Width()-uint(order), quote(parent.path), cause, instead, remedy, quote(parent.path))
	return err
}
