// Package extsort sorts more records than fit in memory.
//
// Records are first dealt into buckets, which are then sorted one at a time.
// A bucket is usually small enough to sort in the processor's cache, and
// separate buckets can be sorted in parallel. A bucket that is too large for
// memory is merged from sorted runs.
package extsort

import (
	"math/bits"
	"runtime"
	"slices"
	"sync"
)

const (
	minBlockBytes, maxBlockBytes = pageBytes, 256 << 10
	// maxCursors keeps each cursor's share worth having on a large machine.
	maxCursors = 8
	// A block is small enough for so many sorters to have one open in each bucket.
	poolSorters, annexSorters = 12, 1
)

// Pool is the memory, and the temporary file behind it, that sorters and tapes
// share. It is safe for concurrent use.
type Pool struct {
	budget              int64
	blockBytes, cursors int
	file                spillFile

	mu sync.Mutex
	// held counts the blocks in memory, open or sealed.
	held, lent, stashed int64
	free                [][]byte
	scratch             []*scratch
}

// NewPool returns a pool that holds about budget bytes in memory, and spills
// the rest into dir, or the system's temporary folder if dir is empty.
func NewPool(dir string, budget int64) *Pool {
	return newPool(dir, budget, poolSorters, min(runtime.GOMAXPROCS(0), maxCursors))
}

func newPool(dir string, budget, sorters int64, cursors int) *Pool {
	blockBytes := 1 << (bits.Len64(uint64(min(max(budget/(sorters*Buckets), minBlockBytes), maxBlockBytes))) - 1)
	return &Pool{budget: budget, blockBytes: blockBytes, cursors: cursors, file: spillFile{dir: dir, slotBytes: blockBytes}}
}

// Annex returns a pool for one goroutine and one sorter, with a share of this one's budget on top.
func (p *Pool) Annex(share float64) *Pool {
	return newPool(p.file.dir, int64(float64(p.budget)*share), annexSorters, 1)
}

// Cursors is how many buckets are worth sorting at once. Together they take up to a
// quarter of the budget, on top of it.
func (p *Pool) Cursors() int { return p.cursors }

// Spilled is the size of the temporary file.
func (p *Pool) Spilled() int64 { return p.file.size() }

// Lend gives up part of the budget for good, as blocks are freed, because the
// caller needs the memory for something else.
func (p *Pool) Lend(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent = min(p.lent+bytes, p.budget)
	room := max(p.budget-p.lent-p.held, 0) / int64(p.blockBytes)
	p.free = slices.Clone(p.free[:min(int(room), len(p.free))])
}

// Close removes the temporary file.
func (p *Pool) Close() error { return p.file.close() }

// Block is a run of bytes, in memory or in the pool's file.
type Block struct {
	data   []byte
	offset int64
	size   int
}

// StashShare is how many times its stashes in memory a pool's budget is.
const StashShare = 32

// Stash keeps a copy of data that will seldom be read again, so only a little
// of it stays in memory.
func (p *Pool) Stash(data []byte) (Block, error) {
	p.mu.Lock()
	p.stashed += int64(len(data))
	small := p.stashed <= p.budget/StashShare
	p.mu.Unlock()
	if small {
		return Block{data: append([]byte{}, data...), size: len(data)}, nil
	}
	return p.file.write(slices.Clip(data))
}

// Read returns a block's bytes, which the caller must not change. It may use
// buffer for them.
func (p *Pool) Read(b Block, buffer []byte) ([]byte, error) {
	if b.data != nil {
		return b.data, nil
	}
	buffer = slices.Grow(buffer[:0], b.size)[:b.size]
	return buffer, p.file.read(buffer, b.offset)
}

// readInto fills into with a block's bytes from an offset on.
func (p *Pool) readInto(into []byte, b Block, offset int) error {
	if b.data == nil {
		return p.file.read(into, b.offset+int64(offset))
	}
	copy(into, b.data[offset:])
	return nil
}

// extend appends data to an open block. The first of a series starts small, so that a
// small job stays small.
func (p *Pool) extend(open, data []byte, first bool) []byte {
	size := len(open) + len(data)
	if size <= cap(open) {
		return append(open, data...)
	}
	if !first || size > p.blockBytes/4 {
		size = max(size, p.blockBytes)
	} else if open != nil {
		size = 2 * size
	}
	var grown []byte
	p.mu.Lock()
	p.held += int64(size - cap(open))
	if last := len(p.free) - 1; last >= 0 && size == p.blockBytes {
		grown, p.free = p.free[last], p.free[:last]
	}
	p.mu.Unlock()
	if grown == nil {
		grown = make([]byte, 0, size)
	}
	return append(append(grown, open...), data...)
}

func (p *Pool) fits() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held+p.lent <= p.budget
}

// seal closes an open block, and spills it if the pool is over its budget. Its
// memory then comes back as an empty open block.
func (p *Pool) seal(open []byte) (b Block, spare []byte, err error) {
	if p.fits() {
		return Block{data: open, size: len(open)}, nil, nil
	}
	b, err = p.file.write(open)
	return b, open[:0], err
}

// release takes back blocks that have been read for the last time.
func (p *Pool) release(blocks ...Block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range blocks {
		p.held -= int64(cap(b.data))
		if b.data == nil {
			p.file.release(b)
		} else if cap(b.data) == p.blockBytes && p.held+p.lent+int64(len(p.free)*p.blockBytes) < p.budget+p.budget/16 {
			p.free = append(p.free, b.data[:0])
		}
	}
}

// sortLimit is the most bytes of records that one cursor sorts at once.
func (p *Pool) sortLimit() int {
	return int(min(max(p.budget/int64(4*p.cursors), 64<<10), 64<<20))
}

func (p *Pool) takeScratch() *scratch {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.scratch) - 1; last >= 0 {
		s := p.scratch[last]
		p.scratch = p.scratch[:last]
		return s
	}
	return new(scratch)
}

func (p *Pool) returnScratch(s *scratch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scratch = append(p.scratch, s)
}
