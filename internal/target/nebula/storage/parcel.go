package storage

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

// parcel gathers the encoded elements of a request, and groups them by partition.
type parcel struct {
	space   *Space
	encoded wire.Buffer
	items   []item
	grouped []byte
}

// item is an element, which starts where the one before it ends.
type item struct{ part, end int }

var parcelPool = sync.Pool{New: func() any { return new(parcel) }}

// newParcel returns an empty parcel, to be released after use.
func newParcel(s *Space) *parcel {
	p := parcelPool.Get().(*parcel)
	p.space = s
	p.reset()
	return p
}

func (p *parcel) reset() { p.encoded, p.items = p.encoded[:0], p.items[:0] }

func (p *parcel) release() { parcelPool.Put(p) }

// add takes p.encoded with one more element appended.
func (p *parcel) add(part int, encoded wire.Buffer) {
	p.encoded, p.items = encoded, append(p.items, item{part, len(encoded)})
}

// request returns a request that holds the elements, and aliases the parcel.
func (p *parcel) request(method string, tail wire.Buffer) *request {
	shares, sizes := make([]share, p.space.Partitions+1), make([]int, p.space.Partitions+1)
	start := 0
	for _, it := range p.items {
		shares[it.part].count++
		sizes[it.part] += it.end - start
		start = it.end
	}
	p.grouped = slices.Grow(p.grouped[:0], len(p.encoded))
	start = 0
	for part, size := range sizes {
		shares[part].part, shares[part].body = part, p.grouped[start:start:start+size]
		start += size
	}
	start = 0
	for _, it := range p.items {
		shares[it.part].body = append(shares[it.part].body, p.encoded[start:it.end]...)
		start = it.end
	}
	shares = slices.DeleteFunc(shares, func(sh share) bool { return sh.count == 0 })
	return &request{method: method, step: 1, shareType: wire.List, shares: shares, tail: tail}
}

// appendIDValue appends an id as a Value. It is text even in an INT64 space.
func (s *Space) appendIDValue(b wire.Buffer, id model.ID) wire.Buffer {
	b = b.Field(textValue, wire.Binary)
	if s.IntIDs {
		return wire.Buffer(binary.LittleEndian.AppendUint64(b.Byte(8), uint64(id.Int()))).End()
	}
	return b.Binary(id).End()
}

// appendEdgeKey appends an EdgeKey.
func (s *Space) appendEdgeKey(b wire.Buffer, h half) wire.Buffer {
	b = s.appendIDValue(b.Field(1, wire.Struct), h.at)
	b = b.Field(1, wire.I32).Int(int64(h.edgeType)).Field(1, wire.I64).Int(h.rank)
	return s.appendIDValue(b.Field(1, wire.Struct), h.other).End()
}

// addVertex adds a NewVertex with one tag. props is a list of Values.
func (p *parcel) addVertex(part int, id model.ID, tag int32, props []byte) {
	b := p.space.appendIDValue(p.encoded.Field(1, wire.Struct), id)
	b = b.Field(1, wire.List).List(1, wire.Struct).Field(1, wire.I32).Int(int64(tag))
	p.add(part, b.Field(1, wire.List).Raw(props).End().End())
}

// addHalf adds a NewEdge. props is a list of Values.
func (p *parcel) addHalf(part int, h half, props []byte) {
	b := p.space.appendEdgeKey(p.encoded.Field(1, wire.Struct), h)
	p.add(part, b.Field(1, wire.List).Raw(props).End())
}

// addVertexKey adds a DelTags for one tag.
func (p *parcel) addVertexKey(id model.ID, tag int32) {
	b := p.space.appendIDValue(p.encoded.Field(1, wire.Struct), id)
	p.add(p.space.Part(id), b.Field(1, wire.List).List(1, wire.I32).Int(int64(tag)).End())
}
