package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Tenant is a Consumer whose broker gives its partitions to another once it has lost
// touch with it, even before the next Commit.
type Tenant interface {
	// Confirm fails unless the partitions of the last Poll will have no other writer
	// for ConfirmInterval. Unlike its other methods, several goroutines may call it.
	Confirm(ctx context.Context) error
}

// ConfirmInterval is how often Confirm has to be called while a batch is written.
const ConfirmInterval = 250 * time.Millisecond

// ErrDropped marks the loss of a consumer's partitions where that is routine, as when
// a topic goes to another broker. Joining again is likely to work.
var ErrDropped = errors.New("the connection to the broker was lost")

// Lease is a Tenant's knowledge that the broker has heard from it lately.
type Lease struct {
	// Term is how long an answered heartbeat is relied on, from its sending, and
	// Timeout how long the answer may take.
	Term, Timeout time.Duration

	mu   sync.Mutex
	sent time.Time
	// lapse is why it was not renewed. That is final, since the batch is given up.
	lapse error
}

// Renew sends a heartbeat if the term is over, and fails once any has failed.
func (l *Lease) Renew(ctx context.Context, heartbeat func(context.Context) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lapse == nil && time.Since(l.sent) > l.Term {
		l.sent = time.Now()
		ctx, cancel := context.WithTimeout(ctx, l.Timeout)
		defer cancel()
		// A process that was paused may find an answer that is long out of date.
		if l.lapse = heartbeat(ctx); time.Since(l.sent) >= l.Timeout {
			l.lapse = fmt.Errorf("the broker did not answer in %v", l.Timeout)
		}
	}
	return l.lapse
}
