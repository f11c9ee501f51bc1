package sst

import (
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

// The parts of RocksDB's block-based table, format version 2, that INGEST needs:
// https://github.com/facebook/rocksdb/wiki/Rocksdb-BlockBasedTable-Format
const (
	tableMagic    = 0x88e241b785f4cff7
	formatVersion = 2
	checksumCRC   = 1
	uncompressed  = 0
	footerHandles = 40
	// keyTrailer ends each key: sequence number 0, and the type of a plain value.
	keyTrailer      = "\x01\x00\x00\x00\x00\x00\x00\x00"
	blockBytes      = 8 << 10
	restartInterval = 16
	writeBytes      = 256 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// tableWriter writes uncompressed tables, one after another. Pebble's writer is
// as good, but would add 25 modules, a crash reporter among them, to the program.
type tableWriter struct {
	to  io.Writer
	err error
	// out is what has not been written yet. It ends with the open block, which
	// starts at out[block].
	out            []byte
	written, block int
	restarts       []uint32
	inBlock        int
	lastKey        []byte

	index                                 simpleBlock
	entries, blocks, keyBytes, valueBytes int
}

// reset starts a table.
func (w *tableWriter) reset(to io.Writer) {
	*w = tableWriter{to: to, out: w.out[:0], restarts: w.restarts[:0], lastKey: w.lastKey[:0]}
}

// size is how long the table is so far.
func (w *tableWriter) size() int { return w.written + len(w.out) }

// add appends an entry whose value is value and then tail. Keys must ascend.
func (w *tableWriter) add(key, value, tail []byte) {
	shared := 0
	if w.inBlock%restartInterval == 0 {
		w.restarts = append(w.restarts, uint32(len(w.out)-w.block))
	} else {
		shared = storage.SharedBytes(w.lastKey, key)
	}
	out := appendEntryHead(w.out, shared, len(key)-shared+len(keyTrailer), len(value)+len(tail))
	out = append(append(out, key[shared:]...), keyTrailer...)
	w.out = append(append(out, value...), tail...)
	w.lastKey = append(w.lastKey[:0], key...)
	w.inBlock++
	w.keyBytes += len(key) + len(keyTrailer)
	w.valueBytes += len(value) + len(tail)
	if len(w.out)-w.block >= blockBytes {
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
	w.index.add(append(w.lastKey, keyTrailer...), w.endBlock(handle[:0], w.restarts))
	w.entries += w.inBlock
	w.blocks++
	w.restarts, w.inBlock = w.restarts[:0], 0
	if len(w.out) >= writeBytes {
		w.write()
	}
}

// endBlock closes the open block, and appends its place and size to handle.
func (w *tableWriter) endBlock(handle []byte, restarts []uint32) []byte {
	for _, at := range restarts {
		w.out = binary.LittleEndian.AppendUint32(w.out, at)
	}
	w.out = binary.LittleEndian.AppendUint32(w.out, uint32(len(restarts)))
	handle = binary.AppendUvarint(handle, uint64(w.written+w.block))
	handle = binary.AppendUvarint(handle, uint64(len(w.out)-w.block))

	w.out = append(w.out, uncompressed)
	sum := crc32.Checksum(w.out[w.block:], castagnoli)
	w.out = binary.LittleEndian.AppendUint32(w.out, (sum>>15|sum<<17)+0xa282ead8)
	w.block = len(w.out)
	return handle
}

func (w *tableWriter) write() {
	if w.err == nil {
		_, w.err = w.to.Write(w.out)
	}
	w.written += len(w.out)
	w.out, w.block = w.out[:0], 0
}

// finish ends a table that has at least one entry.
func (w *tableWriter) finish() error {
	if w.inBlock > 0 {
		w.endDataBlock()
	}
	dataBytes := w.size()
	index := w.addBlock(&w.index)
	var meta simpleBlock
	meta.add([]byte("rocksdb.properties"), w.addBlock(w.properties(dataBytes, w.size()-dataBytes)))
	handles := append(w.addBlock(&meta), index...)

	w.out = append(append(w.out, checksumCRC), handles...)
	w.out = append(w.out, make([]byte, footerHandles-len(handles))...)
	w.out = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(w.out, formatVersion), tableMagic)
	w.write()
	return w.err
}

func (w *tableWriter) properties(dataBytes, indexBytes int) *simpleBlock {
	const binarySearch, externalVersion = 0, 2
	number := func(n int) []byte { return binary.AppendUvarint(nil, uint64(n)) }
	b := new(simpleBlock)
	for _, property := range []struct {
		name  string
		value []byte
	}{
		{"block.based.table.index.type", binary.LittleEndian.AppendUint32(nil, binarySearch)},
		{"comparator", []byte("leveldb.BytewiseComparator")},
		{"compression", []byte("NoCompression")},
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

func (w *tableWriter) addBlock(b *simpleBlock) (handle []byte) {
	w.out = append(w.out, b.entries...)
	return w.endBlock(nil, b.restarts)
}

// simpleBlock is a block whose keys share no bytes. They must ascend.
type simpleBlock struct {
	entries  []byte
	restarts []uint32
}

func (b *simpleBlock) add(key, value []byte) {
	b.restarts = append(b.restarts, uint32(len(b.entries)))
	b.entries = append(append(appendEntryHead(b.entries, 0, len(key), len(value)), key...), value...)
}
