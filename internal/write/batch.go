package write

import (
	"context"
	"maps"
	"slices"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// slowRows caps a batch whose rows each take a statement, to keep it short.
const slowRows = 512

// batch is a target's batch with what the engine needs to know of each change.
type batch struct {
	target.Batch
	label int
	notes []note
	arena []byte
}

// note is the part of an Op that the target does not see.
type note struct {
	number uint64
	flags  byte
	at     account.Position
}

func (b *batch) add(r *extsort.Record) {
	start := len(b.arena)
	n := note{flags: r.Value[0]}
	var row []byte
	n.number, row = model.CutUvarint(r.Value[1:])
	n.at, row = account.CutPosition(row)
	// When the arena moves, earlier changes keep its old memory alive.
	b.arena = append(append(b.arena, r.Key...), row...)
	middle := start + len(r.Key)
	b.Changes = append(b.Changes, target.Change{Key: model.DecodeKey(b.arena[start:middle]), Row: b.arena[middle:len(b.arena):len(b.arena)]})
	b.notes = append(b.notes, n)
}

// slice returns a view of some of the changes.
func (b *batch) slice(from, to int) *batch {
	part := *b
	part.Changes, part.notes = b.Changes[from:to], b.notes[from:to]
	return &part
}

// batcher cuts a phase's sorted ops into batches.
type batcher struct {
	sender *sender
	step   Step
	out    chan<- *batch
	// open has a batch for each lane, so that a small job sends few.
	open     map[uint64]*batch
	lastLane uint64
	last     *batch
}

func (c *batcher) run(ctx context.Context, ops *extsort.Sorter) error {
	if err := ops.Each(func(r *extsort.Record) error { return c.add(ctx, r) }); err != nil {
		return err
	}
	for _, lane := range slices.Sorted(maps.Keys(c.open)) {
		if err := c.emit(ctx, lane); err != nil {
			return err
		}
	}
	return nil
}

func (c *batcher) add(ctx context.Context, r *extsort.Record) error {
	lane, traits := lane(r.Order), &c.sender.plan.traits
	if c.last == nil || lane != c.lastLane {
		c.last, c.lastLane = c.open[lane], lane
	}
	if b := c.last; b != nil {
		slow := b.Mode == target.Patch || b.Mode == Merge
		if len(b.Changes) >= traits.BatchRows || slow && len(b.Changes) >= slowRows || len(b.arena)+len(r.Key)+len(r.Value) > traits.BatchBytes {
			if err := c.emit(ctx, lane); err != nil {
				return err
			}
		}
	}
	if c.last == nil {
		c.last = c.sender.newBatch(int(lane>>modeBits), target.Mode(lane&(1<<modeBits-1)))
		if c.open[lane] = c.last; c.step == Revoke {
			c.last.Label = c.sender.plan.labels[c.last.label].Stored
		}
	}
	c.last.add(r)
	return nil
}

func (c *batcher) emit(ctx context.Context, lane uint64) error {
	b := c.open[lane]
	delete(c.open, lane)
	c.last = nil
	select {
	case c.out <- b:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *sender) newBatch(label int, mode target.Mode) *batch {
	var b *batch
	select {
	case b = <-s.spare:
	default:
		b = new(batch)
	}
	b.Label, b.label, b.Mode = s.plan.labels[label].Whole, label, mode
	b.Changes, b.notes, b.arena = b.Changes[:0], b.notes[:0], b.arena[:0]
	return b
}

func (s *sender) recycle(b *batch) {
	select {
	case s.spare <- b:
	default:
	}
}
