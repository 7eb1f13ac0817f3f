// Package election is a Kubernetes leader election lock under which at most one replica
// may write at a time. It depends only on client-go, so you can copy the directory.
//
// Give a [Lock] to client-go's LeaderElector or to controller-runtime's manager, do the
// leader's work inside [Lock.Lead], and call [Lock.Held] between reading an object and
// writing it. A Lock is safe for concurrent use.
//
// # What it adds to client-go
//
// With the standard lock, client-go's elector can have two leaders at once:
//
//   - A leader that was paused, or that has read another holder, keeps running until its
//     renewals have failed for a whole RenewDeadline. If it gets the Lease back in that
//     time, it never learns that another replica has led.
//   - A standby takes a Lease that is missing or has no holder immediately.
//   - A leader that stops releases the Lease even if another replica has just taken it.
//
// With a Lock, a leader may write only for RenewDeadline after its last renewal, and its
// term ends for good when it finds the Lease deleted, replaced or held by another. A new
// leader first waits one lease duration, unless the Lease was released or it saw the Lease
// expire. The first leader of a new cluster waits too, because a Lease that never existed
// looks the same as one that was just deleted.
//
// # What is left to the caller
//
// A request that was sent while Held was true can arrive at any later time. Make each write
// conditional on the resource version that was read, and start each term by updating every
// object that the previous leader may have been writing.
//
// Give all replicas the same timings: one that never saw a deleted Lease assumes its own.
// Held relies on the monotonic clock, which may stop while a virtual machine is suspended.
package election
