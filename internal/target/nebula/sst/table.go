package sst

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/idemgraph/idemgraph/internal/extsort"
)

// The parts of RocksDB's block-based table, format version 2, that INGEST needs:
// https://github.com/facebook/rocksdb/wiki/Rocksdb-BlockBasedTable-Format
const (
	tableMagic           = 0x88e241b785f4cff7
	formatVersion        = 2
	checksumCRC          = 1
	uncompressed, snappy = 0, 1
	footerHandles        = 40
	// keyTrailer ends each key: sequence number 0, and the type of a plain value.
	keyTrailer      = "\x01\x00\x00\x00\x00\x00\x00\x00"
	blockBytes      = 8 << 10
	restartInterval = 16
	writeBytes      = 256 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// tableWriter writes tables, one after another. Pebble's writer is as good, but
// would add 25 modules, a crash reporter among them, to the program.
type tableWriter struct {
	to  io.Writer
	err error
	// out holds the finished blocks that have not been written yet.
	out     []byte
	written int
	// open is the data block being filled, which has inBlock entries.
	open    block
	inBlock int
	lastKey []byte

	index                                 block
	entries, blocks, keyBytes, valueBytes int
}

// reset starts a table.
func (w *tableWriter) reset(to io.Writer) {
	*w = tableWriter{to: to, out: w.out[:0], open: w.open.emptied(), index: w.index.emptied(), lastKey: w.lastKey[:0]}
}

// size is how long the table is so far.
func (w *tableWriter) size() int { return w.written + len(w.out) }

// add appends an entry whose value is value and then tail. Keys must ascend.
func (w *tableWriter) add(key, value, tail []byte) {
	shared, b := 0, &w.open
	if w.inBlock%restartInterval == 0 {
		b.restarts = append(b.restarts, uint32(len(b.entries)))
	} else {
		shared = extsort.SharedBytes(w.lastKey, key)
	}
	entries := appendEntryHead(b.entries, shared, len(key)-shared+len(keyTrailer), len(value)+len(tail))
	entries = append(append(entries, key[shared:]...), keyTrailer...)
	b.entries = append(append(entries, value...), tail...)
	w.lastKey = append(w.lastKey[:0], key...)
	w.inBlock++
	w.keyBytes += len(key) + len(keyTrailer)
	w.valueBytes += len(value) + len(tail)
	if len(b.entries) >= blockBytes {
		w.endDataBlock()
	}
}

func appendEntryHead(b []byte, shared, unshared, value int) []byte {
	if shared|unshared|value < 0x80 {
		return append(b, byte(shared), byte(unshared), byte(value))
	}
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(shared)), uint64(unshared))
	return binary.AppendUvarint(b, uint64(value))
}

func (w *tableWriter) endDataBlock() {
	var handle [2 * binary.MaxVarintLen64]byte
	w.index.add(append(w.lastKey, keyTrailer...), w.addBlock(handle[:0], &w.open, snappy))
	w.entries += w.inBlock
	w.blocks++
	w.open, w.inBlock = w.open.emptied(), 0
	if len(w.out) >= writeBytes {
		w.write()
	}
}

// addBlock ends a block, and appends its place and size to handle. Compressing it
// costs less time than writing it whole, which storaged would then copy.
func (w *tableWriter) addBlock(handle []byte, b *block, compression byte) []byte {
	for _, at := range b.restarts {
		b.entries = binary.LittleEndian.AppendUint32(b.entries, at)
	}
	b.entries = binary.LittleEndian.AppendUint32(b.entries, uint32(len(b.restarts)))
	start := len(w.out)
	if compression == snappy {
		w.out = slices.Grow(w.out, s2.MaxEncodedLen(len(b.entries)))
		w.out = w.out[:start+len(s2.EncodeSnappy(w.out[start:], b.entries))]
	} else {
		w.out = append(w.out, b.entries...)
	}
	handle = binary.AppendUvarint(handle, uint64(w.written+start))
	handle = binary.AppendUvarint(handle, uint64(len(w.out)-start))

	w.out = append(w.out, compression)
	sum := crc32.Checksum(w.out[start:], castagnoli)
	w.out = binary.LittleEndian.AppendUint32(w.out, (sum>>15|sum<<17)+0xa282ead8)
	return handle
}

func (w *tableWriter) write() {
	if w.err == nil {
		_, w.err = w.to.Write(w.out)
	}
	w.written += len(w.out)
	w.out = w.out[:0]
}

// finish ends a table that has at least one entry.
func (w *tableWriter) finish() error {
	if w.inBlock > 0 {
		w.endDataBlock()
	}
	dataBytes := w.size()
	index := w.addBlock(nil, &w.index, uncompressed)
	var meta block
	meta.add([]byte("rocksdb.properties"), w.addBlock(nil, w.properties(dataBytes, w.size()-dataBytes), uncompressed))
	handles := append(w.addBlock(nil, &meta, uncompressed), index...)

	w.out = append(append(w.out, checksumCRC), handles...)
	w.out = append(w.out, make([]byte, footerHandles-len(handles))...)
	w.out = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(w.out, formatVersion), tableMagic)
	w.write()
	return w.err
}

func (w *tableWriter) properties(dataBytes, indexBytes int) *block {
	const binarySearch, externalVersion = 0, 2
	number := func(n int) []byte { return binary.AppendUvarint(nil, uint64(n)) }
	b := new(block)
	for _, property := range []struct {
		name  string
		value []byte
	}{
		{"block.based.table.index.type", binary.LittleEndian.AppendUint32(nil, binarySearch)},
		{"comparator", []byte("leveldb.BytewiseComparator")},
		{"compression", []byte("Snappy")},
		{"data.size", number(dataBytes)},
		{"external_sst_file.global_seqno", make([]byte, 8)},
		{"external_sst_file.version", binary.LittleEndian.AppendUint32(nil, externalVersion)},
		{"index.size", number(indexBytes)},
		{"num.data.blocks", number(w.blocks)},
		{"num.entries", number(w.entries)},
		{"raw.key.size", number(w.keyBytes)},
		{"raw.value.size", number(w.valueBytes)},
	} {
		b.add([]byte("rocksdb."+property.name), property.value)
	}
	return b
}

// block is entries, and the offsets of those whose keys are spelt in full.
type block struct {
	entries  []byte
	restarts []uint32
}

func (b *block) emptied() block { return block{b.entries[:0], b.restarts[:0]} }

// add appends an entry whose key shares no bytes. Keys must ascend.
func (b *block) add(key, value []byte) {
	b.restarts = append(b.restarts, uint32(len(b.entries)))
	b.entries = append(append(appendEntryHead(b.entries, 0, len(key), len(value)), key...), value...)
}
