package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A job panics if a call fails that should succeed, or the other way around.
func TestGrowthJobsDoTheirWork(t *testing.T) {
	for _, job := range slices.Concat(cidrJobs(), holderJobs(), sharerJobs(), configJobs()) {
		assert.NotPanics(t, func() { job.prepare(100)() }, job.name)
	}
}
