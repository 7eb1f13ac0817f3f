package assign

// A slot has the entries for one distinct block.
type slot struct {
	sole  *entry // the only entry, unless there is a crowd
	crowd *crowd
}

// A crowd has the entries of a block that two or more owners have taken.
type crowd struct{ held, unheld roster }

func (c *crowd) len() int { return c.held.len() + c.unheld.len() }

func (c *crowd) rosterFor(e *entry) *roster {
	if e.state == held {
		return &c.held
	}
	return &c.unheld
}

func (s slot) isEmpty() bool { return s.sole == nil && s.crowd == nil }

// len returns the number of entries in a slot that is not empty.
func (s slot) len() int {
	if s.crowd == nil {
		return 1
	}
	return s.crowd.len()
}

// entryOf returns the entry of owner, or nil.
func (s slot) entryOf(owner *record) *entry {
	if s.crowd != nil {
		return firstByOwner(s.crowd.held.entryOf(owner), s.crowd.unheld.entryOf(owner))
	}
	if s.sole != nil && s.sole.record == owner {
		return s.sole
	}
	return nil
}

// firstRival returns the first entry by owner that is not self's and does not
// share with shareKey, or nil.
func (s slot) firstRival(self *record, shareKey string) *entry {
	if s.crowd != nil {
		return firstByOwner(s.crowd.held.firstRival(self, shareKey), s.crowd.unheld.firstRival(self, shareKey))
	}
	if s.sole.record == self || s.sole.sharesWith(shareKey) {
		return nil
	}
	return s.sole
}

// firstHeldRival is like firstRival, but only for held entries.
func (s slot) firstHeldRival(self *record, shareKey string) *entry {
	if s.crowd != nil {
		return s.crowd.held.firstRival(self, shareKey)
	}
	if s.sole.state != held {
		return nil
	}
	return s.firstRival(self, shareKey)
}

// all yields the entries in no useful order.
func (s slot) all(yield func(*entry) bool) {
	if s.crowd == nil {
		yield(s.sole)
		return
	}
	for _, r := range []*roster{&s.crowd.held, &s.crowd.unheld} {
		for i := range r.len() {
			if !yield(r.leaf(i)) {
				return
			}
		}
	}
}
