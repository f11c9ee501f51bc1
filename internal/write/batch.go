package write

import (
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
	b.Changes, b.notes = append(b.Changes, target.Change{}), append(b.notes, note{})
	change, n := &b.Changes[len(b.Changes)-1], &b.notes[len(b.notes)-1]
	var row []byte
	n.flags = r.Value[0]
	n.number, row = model.CutUvarint(r.Value[1:])
	n.at, row = account.CutPosition(row)
	// When the arena moves, earlier changes keep its old memory alive.
	start := len(b.arena)
	b.arena = append(append(b.arena, r.Key...), row...)
	change.Key.Decode(b.arena[start:][:len(r.Key)])
	change.Row = slices.Clip(b.arena[start+len(r.Key):])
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
	out    func(*batch) error
	// open has a batch for each lane, so that a small job sends few.
	open     map[uint64]*batch
	lastLane uint64
	last     *batch
}

func (s *sender) newBatcher(phase phase, out func(*batch) error) *batcher {
	return &batcher{sender: s, step: phase.step, out: out, open: map[uint64]*batch{}}
}

// finish passes on the batches that are still open.
func (c *batcher) finish() error {
	for _, lane := range slices.Sorted(maps.Keys(c.open)) {
		if err := c.emit(lane); err != nil {
			return err
		}
	}
	return nil
}

func (c *batcher) add(r *extsort.Record) error {
	lane, traits := lane(r.Order), &c.sender.plan.traits
	if c.last == nil || lane != c.lastLane {
		c.last, c.lastLane = c.open[lane], lane
	}
	if b := c.last; b != nil {
		slow := b.Mode == target.Patch || b.Mode == Merge
		if len(b.Changes) >= traits.BatchRows || slow && len(b.Changes) >= slowRows || len(b.arena)+len(r.Key)+len(r.Value) > traits.BatchBytes {
			if err := c.emit(lane); err != nil {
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

func (c *batcher) emit(lane uint64) error {
	b := c.open[lane]
	delete(c.open, lane)
	c.last = nil
	return c.out(b)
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
