// Package write sends a plan's changes to the target: in phases, in batches
// that touch few partitions, with retries, and narrowing a refused batch down to
// its bad rows.
package write

import (
	"encoding/binary"
	"math/bits"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Step is a kind of change that must be over before the next begins.
//
// The order keeps everything that a crash can leave reachable from a record's
// own vertex: that is written first and deleted last, and a child's owning edge
// comes before the child and goes after it. Children are written a depth at a
// time from the top, and deleted from the bottom.
type Step uint8

// The steps, in order.
const (
	Revoke Step = iota
	PutTombstones
	PutVertices
	PutOwningEdges
	PutChildren
	PutEdges
	DeleteEdges
	DeleteChildren
	DeleteOwningEdges
	DeleteVertices
)

// Merge is the mode of an op whose Row only the plan's Merger can read.
const Merge = target.Delete + 1

// Merger returns the change that an op still has to make to the stored row,
// which is nil if there is none, and false if nothing is left to do.
type Merger func(label int, payload []byte, stored model.Row) (change target.Change, needed bool, err error)

// Op is one planned change.
type Op struct {
	Step Step
	// Depth is that of a child, in the steps of children and their owning edges.
	Depth int
	Label int
	Mode  target.Mode
	// Key is encoded.
	Key []byte
	Row model.Row
	// Number is the op's number in the ledger, or 0.
	Number uint64
	// Leading marks the first of two ops with one Number.
	Leading bool
	// New marks a row that does not exist yet. Strict marks an edge that may not be
	// written without its ends, and Owned what may not be without its owner.
	New, Strict, Owned bool
	// Stub marks a vertex that is not its record's own.
	Stub bool
	At   account.Position
}

const (
	labelBits = 12
	modeBits  = 3
)

// MaxLabels is the most labels that a plan can hold.
const MaxLabels = 1 << labelBits

// phase is the ops of one step and depth.
type phase struct {
	step  Step
	depth int
	ops   *extsort.Sorter
	size  int64
	// grouped ops are in order only of their lanes and partitions.
	grouped bool
}

// Label is what an op's Label names.
type Label struct {
	// Stored is the part of Whole that exists before the target is prepared.
	// Revocations use it, so that they depend on nothing else.
	Whole, Stored *model.Label
}

// Plan holds ops until they are sent.
type Plan struct {
	pool   *extsort.Pool
	labels []Label
	merger Merger
	traits target.Traits
	phases []phase
	// lots has the lot of each partition.
	lots []byte
	// mixed is true if some edge must be written after all that is staged before it:
	// it cannot be staged, only its owner leads to it, or it may follow a mend of its
	// halves, which goes with the vertices.
	mixed bool
	// shared is the length of the prefix that most ids have in common, and that
	// is therefore no use for sorting.
	shared int
}

// NewPlan returns an empty plan for children nested at most depth deep.
func NewPlan(pool *extsort.Pool, traits target.Traits, labels []Label, merger Merger, depth, sharedPrefix int) *Plan {
	p := &Plan{pool: pool, labels: labels, merger: merger, traits: traits, shared: sharedPrefix, lots: lotsOf(traits.Partitions)}
	add := func(depth int, steps ...Step) {
		for _, step := range steps {
			next := phase{step: step, depth: depth, ops: pool.NewSorter()}
			if traits.Sorts && PutVertices <= step && step <= PutEdges {
				next.ops, next.grouped = pool.NewGrouper(), true
			}
			p.phases = append(p.phases, next)
		}
	}
	add(0, Revoke, PutTombstones, PutVertices)
	for d := 1; d <= depth; d++ {
		add(d, PutOwningEdges, PutChildren)
	}
	add(0, PutEdges, DeleteEdges)
	for d := depth; d >= 1; d-- {
		add(d, DeleteChildren, DeleteOwningEdges)
	}
	add(0, DeleteVertices)
	return p
}

func (p *Plan) phaseOf(op *Op) int {
	for i := range p.phases {
		if phase := &p.phases[i]; phase.step == op.Step && (phase.depth == 0 || phase.depth == op.Depth) {
			return i
		}
	}
	panic("write: an op is deeper than its plan")
}

// Size is how many ops the steps from first to last have.
func (p *Plan) Size(first, last Step) (size int64) {
	for _, phase := range p.phases {
		if first <= phase.step && phase.step <= last {
			size += phase.size
		}
	}
	return size
}

// Adder adds ops to a plan from one goroutine.
type Adder struct {
	plan    *Plan
	writers []*extsort.Writer
	sizes   []int64
	mixed   bool
	// phase is that of the last op.
	phase int
}

// NewAdder returns an adder whose ops count once it is flushed.
func (p *Plan) NewAdder() *Adder {
	// Spare room keeps two adders from writing to one cache line.
	return &Adder{plan: p, writers: make([]*extsort.Writer, len(p.phases)), sizes: make([]int64, len(p.phases), len(p.phases)+16)}
}

const (
	leadingFlag = 1 << iota
	newFlag
	strictFlag
	ownedFlag
	stubFlag
	// The bits above the flags hold the op's lot.
	lotShift = iota
)

// Add copies an op into the plan.
func (a *Adder) Add(op *Op) {
	if last := &a.plan.phases[a.phase]; last.step != op.Step || last.depth != op.Depth {
		a.phase = a.plan.phaseOf(op)
	}
	phase := a.phase
	if a.writers[phase] == nil {
		a.writers[phase] = a.plan.phases[phase].ops.NewWriter()
	}
	flags := model.FlagIf(op.Leading, leadingFlag) | model.FlagIf(op.New, newFlag) | model.FlagIf(op.Strict, strictFlag) | model.FlagIf(op.Owned, ownedFlag) | model.FlagIf(op.Stub, stubFlag)
	w := a.writers[phase]
	bucket, order, last := a.plan.place(op, a.plan.phases[phase].grouped)
	keyed := append(w.Begin(bucket, order), op.Key...)
	w.End(append(op.At.Append(binary.AppendUvarint(append(keyed, flags|a.plan.lots[last]<<lotShift), op.Number)), op.Row...), len(keyed))
	a.sizes[phase]++
	if op.Step == PutEdges && (op.Mode > target.Put || op.Owned) || op.Step == PutVertices && a.plan.labels[op.Label].Whole.Edge {
		a.mixed = true
	}
}

// Flush hands the ops to the plan. No two adders may flush at once.
func (a *Adder) Flush() error {
	a.plan.mixed = a.plan.mixed || a.mixed
	for phase, w := range a.writers {
		if w == nil {
			continue
		}
		a.plan.phases[phase].size += a.sizes[phase]
		if a.sizes[phase] = 0; w.Flush() != nil {
			return w.Err()
		}
	}
	return nil
}

// tilesAcross is the side of the square of buckets that edges are dealt into.
const tilesAcross = 16

// place sorts ops by label and mode, then by partition and, unless they are only
// grouped, by id, so that a batch makes few raft logs and its keys lie close
// together. An edge is stored in two partitions, so edges are sorted by both. Tiles
// of neighbouring pairs fill the buckets evenly, however few partitions there are. last
// is the higher of the two.
func (p *Plan) place(op *Op, grouped bool) (bucket int, order uint64, last uint32) {
	src, afterSrc := model.CutBytes(op.Key)
	var rest uint64
	if !grouped || p.traits.Partitions == 1 {
		rest = extsort.Head(src[min(p.shared, len(src)):])
	}

	switch {
	case p.traits.Partitions == 1:
		bucket, rest = int(rest>>56), rest<<8
	case len(afterSrc) == 0:
		partition, width := p.traits.Partition(src), bits.Len(uint(p.traits.Partitions-1)/extsort.Buckets)
		bucket, rest = partition%extsort.Buckets, uint64(partition/extsort.Buckets)<<(64-width)|rest>>width
		last = uint32(partition)
	default:
		dst, _ := model.CutBytes(afterSrc)
		from, to := uint32(p.traits.Partition(src)), uint32(p.traits.Partition(dst))
		side := uint32(p.traits.Partitions+tilesAcross-1) / tilesAcross
		width := bits.Len32(side*side - 1)
		bucket, last = int(from/side*tilesAcross+to/side), max(from, to)
		rest = uint64(from%side*side+to%side)<<(64-width) | rest>>width
	}
	return bucket, (uint64(op.Label)<<modeBits|uint64(op.Mode))<<(64-labelBits-modeBits) | rest>>(labelBits+modeBits), last
}

// lane is the label and mode of a sorted op: what the ops of a batch share.
func lane(order uint64) uint64 { return order >> (64 - labelBits - modeBits) }
