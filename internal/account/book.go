// Package account answers for every record read: it was loaded, filtered, a
// duplicate or a reject. It keeps the records' text, so that one rejected late
// in a run can still be shown as it was written.
package account

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"sync"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
)

// Position says where a record was read. The zero value is no record.
type Position struct {
	Chunk, Start, Size uint32
	Line               int64
}

// Compare orders positions as the records were read.
func (p Position) Compare(other Position) int { return cmp.Compare(p.order(), other.order()) }

func (p Position) order() uint64 { return uint64(p.Chunk)<<32 | uint64(p.Start) }

// Append encodes p.
func (p Position) Append(b []byte) []byte {
	b = binary.LittleEndian.AppendUint64(b, p.order())
	return binary.AppendUvarint(binary.AppendUvarint(b, uint64(p.Size)), uint64(p.Line))
}

// CutPosition splits off a position that Append wrote.
func CutPosition(b []byte) (Position, []byte) {
	order := binary.LittleEndian.Uint64(b)
	size, b := model.CutUvarint(b[8:])
	line, b := model.CutUvarint(b)
	return Position{uint32(order >> 32), uint32(order), uint32(size), int64(line)}, b
}

type chunk struct {
	source int
	file   string
	text   keptText
}

// Book is the account of one run. It is safe for concurrent use.
type Book struct {
	// texts is used by one goroutine at a time.
	texts texts

	mu      sync.Mutex
	chunks  []chunk
	sources []report.Records
	// notes holds what was said against records, in the order they were read.
	notes  *extsort.Sorter
	writer *extsort.Writer
	buffer []byte
	// noted is what the notes add up to, or nil if some are newer.
	noted []Total
}

// NewBook returns an empty account of that many sources.
func NewBook(pool *extsort.Pool, sources int) *Book {
	notes := pool.NewSorter()
	return &Book{
		texts:  texts{pool: pool, files: map[string]*os.File{}},
		chunks: make([]chunk, 1), sources: make([]report.Records, sources), notes: notes, writer: notes.NewWriter(),
	}
}

// Close lets go of the files that were read.
func (b *Book) Close() { b.texts.close() }

// AddChunk keeps a chunk's text, and returns its number for Positions. Chunks
// are added in the order they were read.
func (b *Book) AddChunk(sourceIndex int, c *source.Chunk) (uint32, error) {
	text, err := b.texts.keep(c)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.chunks = append(b.chunks, chunk{sourceIndex, c.File, text})
	return uint32(len(b.chunks) - 1), err
}

// Count adds to a source's records that were read, filtered or plain duplicates.
func (b *Book) Count(sourceIndex int, records report.Records) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sources[sourceIndex].Add(records)
}

// Place spells a position as FILE:LINE.
func (b *Book) Place(p Position) string {
	if p.Chunk == 0 {
		return ""
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return fmt.Sprintf("%s:%d", b.chunks[p.Chunk].file, p.Line)
}

// Fault describes a reject.
type Fault uint8

// The traits of a fault, which may be combined.
const (
	// Partial costs only a part of the record, such as one link.
	Partial Fault = 1 << iota
	// Dangling only waits for a vertex.
	Dangling
	// outranked is no reject: one of the record's facts was a duplicate.
	outranked
)

// Reject makes a record a reject. It may be rejected for several reasons.
func (b *Book) Reject(at Position, fault Fault, reason string) {
	b.note(at, fault, 0, reason)
}

// Outranked notes that one of a record's facts was a duplicate. The record is
// one if all of them are.
func (b *Book) Outranked(at Position, facts int) { b.note(at, outranked, facts, "") }

func (b *Book) note(at Position, fault Fault, facts int, reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.buffer = binary.AppendUvarint(at.Append(append(b.buffer[:0], byte(fault))), uint64(facts))
	b.writer.Add(0, at.order(), []byte(reason), b.buffer)
	b.noted = nil
}
