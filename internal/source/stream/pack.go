package stream

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// The text of a topic's chunk is its messages packed side by side, with all but their
// Next. So a chunk holds on to none of the client's memory, and the one copy serves the
// parser, the rejects, and the messages that have to wait.

var packs = sync.Pool{New: func() any { return new([]byte) }}

// Emit passes the messages on as chunks, with one record for each.
func (t *Topic) Emit(messages []Message, emit func(*source.Chunk) error) error {
	for len(messages) > 0 {
		first, pack := &messages[0], packs.Get().(*[]byte)
		packed := (*pack)[:0]
		for len(messages) > 0 && len(packed) < source.ChunkBytes && messages[0].Partition == first.Partition && messages[0].At.Ledger == first.At.Ledger {
			packed, messages = messages[0].pack(packed), messages[1:]
		}
		*pack = packed
		err := emit(&source.Chunk{File: t.Place(first), Text: packed, Decode: func(visit func(*source.Record) error) error {
			defer packs.Put(pack)
			return t.Decode(packed, func(_ *Message, record *source.Record) error { return visit(record) })
		}})
		if err != nil {
			return err
		}
	}
	return nil
}

const tombstoneFlag, onlyFlag = 1, 2

// pack appends the message, which ends with its Text.
func (m *Message) pack(b []byte) []byte {
	b = append(b, model.FlagIf(m.Value == nil, tombstoneFlag)|model.FlagIf(m.Only != nil, onlyFlag))
	for _, n := range [...]int64{int64(m.Partition), m.At.Ledger, m.At.Offset, m.Time.UnixMilli()} {
		b = binary.AppendUvarint(b, uint64(n))
	}
	if m.Only != nil {
		b = binary.AppendUvarint(b, uint64(len(m.Only)))
		for _, position := range m.Only {
			b = binary.AppendUvarint(b, uint64(position))
		}
	}
	if b = model.AppendBytes(b, m.Key); m.Value != nil {
		b = model.AppendBytes(b, m.Value)
	}
	return b
}

// unpack makes the message alias the first in b, and returns the rest.
func (m *Message) unpack(b []byte) (rest []byte) {
	flags, rest := b[0], b[1:]
	number := func() int64 {
		var n uint64
		n, rest = model.CutUvarint(rest)
		return int64(n)
	}
	m.Partition, m.At.Ledger, m.At.Offset, m.Time = int32(number()), number(), number(), time.UnixMilli(number())
	if m.Only, m.Value = nil, nil; flags&onlyFlag != 0 {
		m.Only = make([]int, number())
		for i := range m.Only {
			m.Only[i] = int(number())
		}
	}
	if m.Key, rest = model.CutBytes(rest); flags&tombstoneFlag == 0 {
		m.Value, rest = model.CutBytes(rest)
	}
	return rest
}
