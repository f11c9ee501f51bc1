package storage

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
)

// Space is what metad said about a graph space at one moment. Partitions are
// numbered from 1, as the server numbers them.
type Space struct {
	model.Space
	ID int32
	// Peers holds the addresses of each partition's replicas. Peers[0] is unused.
	Peers [][]string

	tables map[string]*Table

	mu      sync.Mutex
	leaders []string
}

// Table is the latest version of a tag or an edge type.
type Table struct {
	model.Label
	Space *Space
	// ID is the tag's id, or the edge type of the out-halves.
	ID int32
	// Version is the oldest version with these column names, so a storaged that
	// knows the names knows it. If Retyped, its rows are laid out differently.
	Version int64
	Retyped bool
	Indexes []Index
	// FullText is true if a listener feeds a full-text index from the raft log.
	FullText bool

	defaults []columnDefault
}

// Index is one of a Table's indexes.
type Index struct {
	ID     int32
	Fields []IndexField
}

// IndexField is an indexed column. Text is cut or padded to Size bytes.
type IndexField struct {
	Column, Size int
	Nullable     bool
}

// Part returns the partition that holds a vertex, and the halves of edges at it.
func (s *Space) Part(id model.ID) int { return nebula.Partition(s.Space, id) + 1 }

// Table returns the tag or edge type of that name, or nil.
func (s *Space) Table(name string) *Table { return s.tables[name] }

// Hosts returns the address of each storaged that has a replica.
func (s *Space) Hosts() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Peers...))))
}

// Parts returns the numbers of all the partitions.
func (s *Space) Parts() []int {
	parts := make([]int, s.Partitions)
	for i := range parts {
		parts[i] = i + 1
	}
	return parts
}

// checkKey guards storaged, which aborts on some ids that do not fit.
func (t *Table) checkKey(key model.Key) error { return nebula.CheckKey(t.Space.Space, key, t.Edge) }

// extends reports whether the label's columns are the first of the table's.
func (t *Table) extends(label *model.Label) bool {
	if t == nil || t.Edge != label.Edge || len(label.Columns) > len(t.Columns) {
		return false
	}
	for i, c := range label.Columns {
		if c.Name != t.Columns[i].Name {
			return false
		}
	}
	return true
}

// sameAs reports whether rows made for t are right for other too.
func (t *Table) sameAs(other *Table) bool {
	return other != nil && t.Space.ID == other.Space.ID && t.ID == other.ID && slices.Equal(t.Columns, other.Columns) &&
		slices.EqualFunc(t.Indexes, other.Indexes, func(a, b Index) bool { return a.ID == b.ID })
}

// The kinds of key in a partition. Keys sort by kind before partition.
const (
	TagKeys = iota + 1
	EdgeKeys
	IndexKeys
)

// PrefixBytes is the size of what AppendPrefix appends.
const PrefixBytes = 4

// AppendPrefix starts a stored key.
func AppendPrefix(b []byte, kind, part int) []byte {
	return binary.LittleEndian.AppendUint32(b, uint32(part<<8|kind))
}

// AppendID appends an id as stored keys hold it.
func (s *Space) AppendID(b []byte, id model.ID) []byte {
	if s.IntIDs {
		return binary.LittleEndian.AppendUint64(b, uint64(id.Int()))
	}
	return append(append(b, id...), make([]byte, s.IDBytes-len(id))...)
}

// readID reverses AppendID. An integer id is kept in *buffer.
func (s *Space) readID(stored []byte, buffer *model.ID) model.ID {
	if s.IntIDs {
		*buffer = model.AppendIntID((*buffer)[:0], int64(binary.LittleEndian.Uint64(stored)))
		return *buffer
	}
	size := s.IDBytes
	for size > 0 && stored[size-1] == 0 {
		size--
	}
	return stored[:size]
}

// AppendSorted appends a rank, or an indexed integer, so that it sorts as bytes.
func AppendSorted(b []byte, n int64) []byte { return model.AppendIntID(b, n) }

// appendOwner appends all of a vertex's key that follows the prefix, which is
// also what the halves of one type at one vertex have in common.
func (s *Space) appendOwner(b []byte, id model.ID, label int32) []byte {
	return binary.LittleEndian.AppendUint32(s.AppendID(b, id), uint32(label))
}

// half is one of the two records of an edge. The in-half has the ends swapped
// and the type negated.
type half struct {
	at, other model.ID
	edgeType  int32
	rank      int64
}

func (t *Table) halves(key model.Key) [2]half {
	return [2]half{{key.Src, key.Dst, t.ID, key.Rank}, {key.Dst, key.Src, -t.ID, key.Rank}}
}

// appendHalf appends all of an edge's key that follows the prefix.
func (s *Space) appendHalf(b []byte, h *half) []byte {
	const edgeVersion = 1
	return append(s.AppendID(AppendSorted(s.appendOwner(b, h.at, h.edgeType), h.rank), h.other), edgeVersion)
}
