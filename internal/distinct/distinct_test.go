package distinct_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/internal/distinct"
)

func TestKeepsTheFirstOfEachInOrder(t *testing.T) {
	words := []string{"b", "A", "b", "a", "c"}
	assert.Equal(t, []string{"b", "A", "a", "c"}, distinct.Values(words))
	assert.Equal(t, []string{"b", "A", "c"}, distinct.By(words, strings.ToLower))
	assert.Equal(t, []string{"b", "A", "b", "a", "c"}, words)
	assert.Nil(t, distinct.Values([]string{}))
}
