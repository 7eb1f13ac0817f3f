package main

import (
	"context"
	"errors"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
)

const (
	requestTimeout = 15 * time.Second
	listTimeout    = 2 * time.Minute
)

// retry calls try, for at most timeout each time, until it returns nil or errRestored.
// If ctx is done first, retry returns the last error that was not caused by that.
func retry(ctx context.Context, action string, timeout time.Duration, try func(context.Context) error) error {
	var last error
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		tryCtx, cancel := context.WithTimeout(ctx, timeout)
		err := try(tryCtx)
		cancel()
		if err == nil || errors.Is(err, errRestored) {
			return err
		}
		if last == nil || ctx.Err() == nil {
			last = err
			ctrl.Log.Error(err, "Failed to "+action)
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(pause):
		}
	}
}
