package component

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/cidr"
)

// What the cells lead to is tested through plan.Check and manifest.Read.

func TestEveryRowIsWellFormed(t *testing.T) {
	assert.Len(t, byName, len(installers)+len(kubernetes)+len(addons), "no name is repeated")
	for name, row := range byName {
		assert.Equal(t, name != "" && name != unknown && name != Given, row.Upstream != "", "%q names its source", name)
		for _, text := range slices.Concat(row.DefaultReserved, row.Validates.ServicesWithin) {
			assert.NotPanics(t, func() { cidr.MustParseRange(text) }, name)
		}
		for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
			for _, text := range []string{row.DefaultPods.Of(f), row.DefaultServices.Of(f)} {
				if text != "" {
					assert.Equal(t, f, cidr.MustParseRange(text).Family(), name)
				}
			}
		}
	}
}

func TestEveryColumnIsUsed(t *testing.T) {
	rows := slices.Collect(maps.Values(byName))
	var check func(path []int, column reflect.Type)
	check = func(path []int, column reflect.Type) {
		for i := range column.NumField() {
			field, path := column.Field(i), append(slices.Clone(path), i)
			assert.True(t, slices.ContainsFunc(rows, func(row *Row) bool {
				return !reflect.ValueOf(*row).FieldByIndex(path).IsZero()
			}), field.Name)
			if field.Type == reflect.TypeFor[Validation]() || field.Type == reflect.TypeFor[BlockLimits]() {
				check(path, field.Type)
			}
		}
	}
	check(nil, reflect.TypeFor[Row]())
}

func TestUnknownComponentsShareARow(t *testing.T) {
	assert.Same(t, Of("antrea"), Of("weave"))
	assert.NotSame(t, Of("antrea"), Of(""))
}
