// Package extsort sorts more records than fit in memory.
//
// Records are first dealt into buckets, which are then sorted one at a time.
// A bucket is usually small enough to sort in the processor's cache, and
// separate buckets can be sorted in parallel. A bucket that is too large for
// memory is merged from sorted runs.
package extsort

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
)

const blockBytes = 16 << 10

// Pool is the memory, and the temporary file behind it, that sorters share.
// It is safe for concurrent use.
type Pool struct {
	dir    string
	budget int64

	mu       sync.Mutex
	held     int64
	lent     int64
	stashed  int64
	free     [][]byte
	scratch  []*scratch
	file     *os.File
	unlinked bool
	end      int64
	// holes are places of blockBytes in the file that can be written again.
	holes []int64
}

// NewPool returns a pool that holds about budget bytes in memory, and spills
// the rest into dir, or the system's temporary folder if dir is empty.
func NewPool(dir string, budget int64) *Pool { return &Pool{dir: dir, budget: budget} }

// Spilled is the size of the temporary file.
func (p *Pool) Spilled() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.end
}

// Lend gives up part of the budget for good, as blocks are freed, because the
// caller needs the memory for something else.
func (p *Pool) Lend(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent = min(p.lent+bytes, p.budget)
	room := max(p.budget-p.lent-p.held, 0) / blockBytes
	p.free = slices.Clone(p.free[:min(int(room), len(p.free))])
}

// Close removes the temporary file.
func (p *Pool) Close() error {
	if p.file == nil {
		return nil
	}
	err := p.file.Close()
	if !p.unlinked {
		err = errors.Join(err, os.Remove(p.file.Name()))
	}
	return err
}

// Block is a run of bytes, in memory or in the pool's file.
type Block struct {
	data   []byte
	offset int64
	size   int
}

// standard reports whether the block takes a place of blockBytes when spilled.
func (b Block) standard() bool { return b.size > blockBytes/2 && b.size <= blockBytes }

// Stash keeps a copy of data that will seldom be read again, so only a little
// of it stays in memory.
func (p *Pool) Stash(data []byte) (Block, error) {
	p.mu.Lock()
	p.stashed += int64(len(data))
	small := p.stashed <= p.budget/32
	p.mu.Unlock()
	if small {
		return Block{data: append([]byte{}, data...), size: len(data)}, nil
	}
	return p.spill(data)
}

// Read returns a block's bytes, which the caller must not change. It may use
// buffer for them.
func (p *Pool) Read(b Block, buffer []byte) ([]byte, error) {
	if b.data != nil {
		return b.data, nil
	}
	if cap(buffer) < b.size {
		buffer = make([]byte, b.size)
	}
	buffer = buffer[:b.size]
	if _, err := p.file.ReadAt(buffer, b.offset); err != nil {
		return nil, fmt.Errorf("read temporary file: %w", err)
	}
	return buffer, nil
}

// keep takes a filled buffer, and gives it back empty if it had to be spilled.
func (p *Pool) keep(data []byte) (b Block, spare []byte, err error) {
	p.mu.Lock()
	fits := p.held+p.lent+int64(cap(data)) <= p.budget
	if fits {
		p.held += int64(cap(data))
	}
	p.mu.Unlock()
	if fits {
		return Block{data: data, size: len(data)}, nil, nil
	}
	b, err = p.spill(data)
	return b, data[:0], err
}

func (p *Pool) spill(data []byte) (Block, error) {
	b, err := p.reserve(len(data))
	if err == nil {
		_, err = p.file.WriteAt(data, b.offset)
	}
	if err != nil {
		return Block{}, fmt.Errorf("write temporary file (TMPDIR chooses the folder): %w", err)
	}
	return b, nil
}

func (p *Pool) reserve(size int) (Block, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file == nil {
		file, err := os.CreateTemp(p.dir, "idemgraph-sort-")
		if err != nil {
			return Block{}, err
		}
		// Unlinked at once, where the system allows it, so a kill leaves nothing.
		p.file, p.unlinked = file, os.Remove(file.Name()) == nil
	}
	b := Block{offset: p.end, size: size}
	switch last := len(p.holes) - 1; {
	case !b.standard():
		p.end += int64(size)
	case last >= 0:
		b.offset, p.holes = p.holes[last], p.holes[:last]
	default:
		p.end += blockBytes
	}
	return b, nil
}

func (p *Pool) buffer() []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.free) - 1; last >= 0 {
		b := p.free[last]
		p.free = p.free[:last]
		return b
	}
	return make([]byte, 0, blockBytes)
}

func (p *Pool) release(blocks []Block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range blocks {
		p.held -= int64(cap(b.data))
		if cap(b.data) == blockBytes && p.held+p.lent+int64(len(p.free))*blockBytes < p.budget {
			p.free = append(p.free, b.data[:0])
		} else if b.data == nil && b.standard() {
			p.holes = append(p.holes, b.offset)
		}
	}
}

// sortLimit is the most bytes of records that one cursor sorts at once.
func (p *Pool) sortLimit() int {
	return int(min(max(p.budget/int64(4*runtime.GOMAXPROCS(0)), 4*blockBytes), 64<<20))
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

// Slice returns the part of a block that b[start:end] would be.
func (b Block) Slice(start, end int) Block {
	if b.data != nil {
		return Block{data: b.data[start:end], size: end - start}
	}
	return Block{offset: b.offset + int64(start), size: end - start}
}
