package kube

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"

	"example.com/cidrplan/ipam/assign"
)

const (
	requestTimeout = 15 * time.Second
	pageTimeout    = time.Minute

	firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
)

// retry calls try, and logs each failure, until it succeeds, fails in a way that
// another try cannot change, or ctx is done.
func retry(ctx context.Context, action string, try func(context.Context) error) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		start := time.Now()
		err := try(ctx)
		if err == nil || ctx.Err() != nil || errors.Is(err, assign.ErrStale) || errors.Is(err, assign.ErrRewound) || isBrokenStore(err) {
			return err
		}
		logr.FromContextOrDiscard(ctx).Error(err, "Failed to "+action)
		if time.Since(start) > time.Minute { // it worked for a while
			pause = firstPause
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
