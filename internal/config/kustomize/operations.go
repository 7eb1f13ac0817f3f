package kustomize

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/internal/config/tree"
)

var errNoPath = errors.New("the object lacks a path that it names")

// maxCopied is the most values that a copy takes. Each could double the object.
const maxCopied = 100

// applyOperations applies a JSON patch (RFC 6902).
func applyOperations(doc, operations tree.Node) (_ tree.Node, err error) {
	for operation := range operations.Items() {
		op, keys, value := operation.Get("op").Text(), pointer(operation.Get("path")), operation.Get("value")
		switch from := pointer(operation.Get("from")); op {
		case "add", "replace", "remove":
			doc, err = edit(doc, keys, op, value)
		case "test":
			if !bytes.Equal(lookUp(doc, keys).JSON(), value.JSON()) {
				err = errors.New("one of its tests fails")
			}
		case "copy", "move":
			if value = lookUp(doc, from); !value.Exists() {
				err = errNoPath
			} else if value.Size() > maxCopied {
				err = errors.New("it copies more than is supported")
			} else if op == "move" {
				doc, err = edit(doc, from, "remove", tree.Node{})
			}
			if err == nil {
				doc, err = edit(doc, keys, "add", value)
			}
		default:
			err = errors.New("it has an unknown operation")
		}
		if err != nil {
			return doc, err
		}
	}
	return doc, nil
}

var unescape = strings.NewReplacer("~1", "/", "~0", "~")

func pointer(n tree.Node) []string {
	keys := strings.Split(n.Text(), "/")[1:]
	for i, key := range keys {
		keys[i] = unescape.Replace(key)
	}
	return keys
}

func lookUp(n tree.Node, keys []string) tree.Node {
	for _, key := range keys {
		if items := slices.Collect(n.Items()); !n.IsList() {
			n = n.Get(key)
		} else if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(items) && !n.HasNull() {
			n = items[i]
		} else {
			return tree.Node{}
		}
	}
	return n
}

// edit returns n with one operation applied at the end of keys. As in Kustomize, to
// replace a key that is missing adds it.
func edit(n tree.Node, keys []string, op string, value tree.Node) (_ tree.Node, err error) {
	if len(keys) == 0 || len(keys) > tree.MaxPathLength || !n.IsMap() && !n.IsList() || n.HasNull() {
		return n, errNoPath
	}
	items := slices.Collect(n.Items())
	old, inserts := lookUp(n, keys[:1]), op == "add" && len(keys) == 1
	switch {
	case len(keys) > 1:
		if value, err = edit(old, keys[1:], op, value); err != nil {
			return n, err
		}
	case op == "remove":
		value = tree.Node{}
		if !old.Exists() {
			return n, errNoPath
		}
	case n.IsList() && !value.Exists():
		return n, errors.New("null in a list is not supported")
	}
	if n.IsMap() {
		return with(n, keys[0], value), nil
	}
	i, err := strconv.Atoi(keys[0])
	switch {
	case inserts && keys[0] == "-":
		items = append(items, value)
	case inserts && err == nil && i >= 0 && i <= len(items):
		items = slices.Insert(items, i, value)
	case old.Exists():
		items[i] = value
	default:
		return n, errNoPath
	}
	return n.WithItems(items), nil
}
