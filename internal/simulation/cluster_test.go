package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

const lateWindow = time.Minute

// cluster is the graph, its clock and the writes that are still on their way.
type cluster struct {
	*targettest.Memory
	window time.Duration
	now    time.Time
	late   []*lateWrite
	// spell is set while a history is being explained, and trace then hears of
	// every write.
	spell func(*target.Batch) string
	trace func(format string, args ...any)
}

type lateWrite struct {
	batch    *target.Batch
	calls    int
	deadline time.Time
}

func (c *cluster) note(what string, b *target.Batch) {
	if c.spell != nil {
		c.trace("    %s%s", what, c.spell(b))
	}
}

// land applies the late writes that are due.
func (c *cluster) land(due func(*lateWrite) bool) {
	c.late = slices.DeleteFunc(c.late, func(w *lateWrite) bool {
		if !due(w) {
			return false
		}
		c.note("LANDS LATE: ", w.batch)
		// A write that has become impossible is lost, and nobody hears of it.
		_ = c.Write(context.Background(), w.batch)
		return true
	})
}

func (c *cluster) sleep(d time.Duration) {
	c.now = c.now.Add(d)
	c.land(func(w *lateWrite) bool { return c.now.After(w.deadline) })
}

// connection is one run's way to the cluster, on which its faults strike.
type connection struct {
	*cluster
	faults []fault
	// onKill and onOverlap are called with every other call of the run held up.
	onKill    func()
	onOverlap func(input)

	mu            sync.Mutex
	writes, reads int
	down          error
	// struck holds the kinds of fault that the run met.
	struck []string
	// tail is the graph as it was at a lostTail fault.
	tail      *targettest.Memory
	tailFault fault
}

var errInjected = errors.New("injected fault")

func (c *connection) Traits(space model.Space) target.Traits {
	traits := c.Memory.Traits(space)
	traits.LateWindow = c.window
	return traits
}

// call runs one request, if the run can still reach the cluster.
func (c *connection) call(request func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.down != nil {
		return c.down
	}
	c.land(func(w *lateWrite) bool { w.calls--; return w.calls == 0 })
	return request()
}

func (c *connection) Prepare(ctx context.Context, space model.Space, labels []*model.Label) error {
	return c.call(func() error { return c.Memory.Prepare(ctx, space, labels) })
}

func (c *connection) Write(ctx context.Context, b *target.Batch) error {
	return c.call(func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		c.writes++
		for _, f := range c.faults {
			if f.At != c.writes-1 || f.Kind == brokenRead || f.Kind == "" {
				continue
			}
			c.struck = append(c.struck, f.Kind)
			switch f.Kind {
			case lostTail:
				c.trace("    FROM HERE partitions %03b will lose their writes", f.Lands)
				c.tail, c.tailFault = c.Clone(), f
			case overlap:
				c.onOverlap(f.Input)
			default:
				return c.fail(f, b)
			}
		}
		c.note("", b)
		return c.Memory.Write(context.WithoutCancel(ctx), b)
	})
}

func (c *connection) fail(f fault, b *target.Batch) error {
	c.note(fmt.Sprintf("FAULT %s, lands on partitions %03b: ", f.Kind, f.Lands), b)
	if err := c.WriteSome(b, func(h targettest.Half) bool { return f.Lands>>h.Partition&1 == 1 }); err != nil {
		return err
	}
	if f.Late > 0 && c.window > 0 && (f.Kind == unanswered || f.Kind == killed) {
		c.late = append(c.late, &lateWrite{batch: cloneBatch(b), calls: f.Late, deadline: c.now.Add(c.window)})
	}
	switch f.Kind {
	case transient:
		return &target.Error{Class: target.Transient, Err: errInjected}
	case unanswered:
		return &target.Error{Class: target.Unanswered, Err: errInjected}
	case outage:
		c.down = &target.Error{Class: target.Transient, Err: errInjected}
		return c.down
	case killed:
		c.down = errInjected
		c.onKill()
	}
	return errInjected
}

func cloneBatch(b *target.Batch) *target.Batch {
	return &target.Batch{Label: b.Label, Mode: b.Mode, Changes: each(b.Changes, func(c target.Change) target.Change {
		return target.Change{Key: model.DecodeKey(model.AppendKey(nil, c.Key)), Row: slices.Clone(c.Row), Expect: slices.Clone(c.Expect)}
	})}
}

// read lets a read through. A broken one gives its rows and then fails, so that
// the retry visits them again.
func (c *connection) read(request func() error) error {
	broken := false
	err := c.call(func() error {
		broken = slices.ContainsFunc(c.faults, func(f fault) bool { return f.Kind == brokenRead && f.At == c.reads })
		if c.reads++; broken {
			c.struck = append(c.struck, brokenRead)
		}
		return nil
	})
	if err == nil {
		err = request()
	}
	if err == nil && broken {
		err = &target.Error{Class: target.Transient, Err: errInjected}
	}
	return err
}

func (c *connection) Get(ctx context.Context, l *model.Label, keys []model.Key, visit target.Visit) error {
	return c.read(func() error { return c.Memory.Get(ctx, l, keys, visit) })
}

func (c *connection) Edges(ctx context.Context, l *model.Label, ids []model.ID, side target.Side, visit target.Visit) error {
	return c.read(func() error { return c.Memory.Edges(ctx, l, ids, side, visit) })
}

func (c *connection) Scan(ctx context.Context, l *model.Label, visit target.Visit) error {
	return c.read(func() error { return c.Memory.Scan(ctx, l, visit) })
}

// loseTail makes the partitions of a lostTail fault forget what followed it.
func (c *connection) loseTail(partitions int) {
	for p := range partitions {
		if c.tail != nil && c.tailFault.Lands>>p&1 == 1 {
			c.RestorePartition(p, c.tail)
		}
	}
}
