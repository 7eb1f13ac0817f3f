package proxymode_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/proxymode"
)

func TestProblemString(t *testing.T) {
	p := proxymode.Problem{Code: "mode-unknown", Field: "mode", Message: "no such mode", Fix: "set mode: ipvs"}
	assert.Equal(t, "no such mode [mode-unknown]; fix: set mode: ipvs", fmt.Sprint(p))
}
