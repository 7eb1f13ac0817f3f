package ipam

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSyncLeavesNoJournalToGrow(t *testing.T) {
	var a Allocator
	_, err := a.Sync(func() ([]Allocation, error) { return nil, nil })
	require.NoError(t, err)
	a.Release("gone")
	assert.Empty(t, a.journal)
}
