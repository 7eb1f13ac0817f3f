package assign

import (
	"container/heap"
	"time"
)

// A timer says how long an entry cools, and under which key.
type timer struct {
	entry    *entry
	until    time.Time
	shareKey string
	index    int // in the timerHeap
}

// A timerHeap has the timer that expires first on top. A queue would not do,
// since the caller's clock may step back.
type timerHeap []*timer

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].until.Before(h[j].until) }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	t := x.(*timer)
	t.index, *h = len(*h), append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return t
}

// end ends a held or pending entry that was taken under shareKey.
func (t *Tracker) end(e *entry, shareKey string) {
	t.ledger.unlink(e)
	if t.opts.ReuseDelay == 0 {
		t.ledger.freeIfEmpty(e.slot)
		return
	}
	e.state, e.timer = cooling, &timer{entry: e, until: t.now.Add(t.opts.ReuseDelay), shareKey: shareKey}
	heap.Push(&t.timers, e.timer)
	t.ledger.link(e)
}

func (t *Tracker) stopTimer(e *entry) {
	if e.timer != nil {
		heap.Remove(&t.timers, e.timer.index)
		e.timer = nil
	}
}

// expire frees the blocks that have cooled.
func (t *Tracker) expire() {
	for len(t.timers) > 0 && !t.now.Before(t.timers[0].until) {
		e := t.timers[0].entry
		t.ledger.unlink(e)
		t.stopTimer(e)
		t.ledger.freeIfEmpty(e.slot)
		t.dropIfEmpty(e.record)
	}
}
