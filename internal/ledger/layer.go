package ledger

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
)

// ErrDamaged matches the errors of state that cannot be read back as written.
var ErrDamaged = errors.New("damaged state")

const blockBytes = 64 << 10

// extent is a checksummed range of a layer's file.
type extent struct {
	Offset int64
	Size   int
	Sum    uint64
}

// run is one sorted sequence of a label's entries in one bucket.
type run struct {
	Bucket int
	// Among the runs of a layer that have one key, the lowest Rank counts.
	Rank   int
	Blocks []extent
}

// layer is a file that one run or one merge wrote: blocks of entries, and then
// their index. It never changes. A later layer overrides an earlier one.
type layer struct {
	Number  int     `json:"number"`
	Index   extent  `json:"index"`
	Outcome Outcome `json:"outcome"`

	file *os.File
	// runs has each label's runs, by bucket and rank.
	runs map[string][]run
}

func (l *layer) read(e extent, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], e.Size)[:e.Size]
	if _, err := l.file.ReadAt(buffer, e.Offset); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrDamaged, l.file.Name(), err)
	}
	if xxh3.Hash(buffer) != e.Sum {
		return nil, fmt.Errorf("%w: %s: wrong checksum at byte %d", ErrDamaged, l.file.Name(), e.Offset)
	}
	return buffer, nil
}

func (l *layer) open(path string) (err error) {
	if l.file, err = os.Open(path); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	index, err := l.read(l.Index, nil)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(index)).Decode(&l.runs)
}

func (l *layer) runsIn(label string, bucket int) []run {
	runs := l.runs[label]
	byBucket := func(r run, bucket int) int { return r.Bucket - bucket }
	start, _ := slices.BinarySearchFunc(runs, bucket, byBucket)
	end, _ := slices.BinarySearchFunc(runs, bucket+1, byBucket)
	return runs[start:end]
}

// Delta is a layer being written. Its methods may be called concurrently.
type Delta struct {
	mu    sync.Mutex
	layer layer
	path  string
	out   *bufio.Writer
	size  int64
	err   error
}

// append writes one block. The file is made on first need.
func (d *Delta) append(block []byte) extent {
	e := extent{Size: len(block), Sum: xxh3.Hash(block)}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.out == nil && d.err == nil {
		d.layer.file, d.err = os.OpenFile(d.path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
		d.out = bufio.NewWriterSize(d.layer.file, blockBytes/4)
	}
	if d.err == nil {
		_, d.err = d.out.Write(block)
	}
	e.Offset = d.size
	d.size += int64(len(block))
	return e
}

// Empty reports whether no entry has been written.
func (d *Delta) Empty() bool { return d.size == 0 }

func (d *Delta) finish() error {
	for _, runs := range d.layer.runs {
		slices.SortFunc(runs, func(a, b run) int { return cmp.Or(a.Bucket-b.Bucket, a.Rank-b.Rank) })
	}
	var index bytes.Buffer
	if err := gob.NewEncoder(&index).Encode(d.layer.runs); err != nil {
		return err
	}
	if d.layer.Index = d.append(index.Bytes()); d.err != nil {
		return d.err
	}
	return d.out.Flush()
}

// Writer writes runs of entries into a Delta, from one goroutine. The Writer of
// a nil Delta discards them.
type Writer struct {
	delta  *Delta
	block  []byte
	last   neighbour
	blocks []extent
}

// NewWriter returns a writer with no run begun.
func (d *Delta) NewWriter() *Writer { return &Writer{delta: d} }

// Add appends an entry to the current run, whose keys come in ledger order.
func (w *Writer) Add(key []byte, e *Entry) {
	if w.delta == nil {
		return
	}
	if w.block = w.last.append(w.block, key, e); len(w.block) >= blockBytes {
		w.flush()
	}
}

func (w *Writer) flush() {
	if len(w.block) > 0 {
		w.blocks, w.block = append(w.blocks, w.delta.append(w.block)), w.block[:0]
		w.last.reset()
	}
}

// EndRun files the entries added so far. Where runs of one delta share a key,
// the lowest rank counts.
func (w *Writer) EndRun(label string, bucket, rank int) {
	if w.flush(); len(w.blocks) == 0 {
		return
	}
	w.delta.mu.Lock()
	defer w.delta.mu.Unlock()
	runs := w.delta.layer.runs
	runs[label] = append(runs[label], run{bucket, rank, w.blocks})
	w.blocks = nil
}
