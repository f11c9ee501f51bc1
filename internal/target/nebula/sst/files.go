package sst

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

// fileBytes bounds a file, and with it the index that its reader must load.
const fileBytes = 256 << 20

// fileWriter turns sorted records into drafts. Each kind of key has files of its
// own: one file of two kinds would span the keys of all other partitions, and
// RocksDB would have to compact what it could have simply kept.
type fileWriter struct {
	folders *folders
	files   []*file
	open    *file
	table   *tableWriter
	// written ends each row.
	written []byte
}

// tableWriters keeps their buffers from one group to the next.
var tableWriters = sync.Pool{New: func() any { return new(tableWriter) }}

// newFileWriter returns a writer for one call of writeGroup or writeReceipts.
func newFileWriter(f *folders) *fileWriter {
	return &fileWriter{folders: f, table: tableWriters.Get().(*tableWriter), written: binary.LittleEndian.AppendUint64(nil, uint64(time.Now().UnixMicro()))}
}

// writeGroup writes all the files of one of a spool's groups.
func (w *fileWriter) writeGroup(ctx context.Context, r *storage.Reader, group int, markers gaps) ([]*file, error) {
	defer tableWriters.Put(w.table)
	for kind := storage.TagKeys; kind <= storage.IndexKeys; kind++ {
		tail := w.written
		if kind == storage.IndexKeys {
			tail = nil
		}
		var ahead [][]byte
		err := r.Each(kind, group, func(record *storage.Record) error {
			first := w.open == nil || w.open.part != record.Part
			if first && kind == storage.TagKeys {
				ahead = markers[record.Part]
			}
			if pass(&ahead, record.Key[storage.PrefixBytes:]) || first || w.table.size() >= fileBytes {
				if err := errors.Join(context.Cause(ctx), w.start(record.Part, strconv.Itoa(len(w.files)))); err != nil {
					return err
				}
			}
			w.table.add(record.Key, record.Value, tail)
			return w.table.err
		})
		if ended := w.end(); err != nil || ended != nil {
			return nil, cmp.Or(err, ended)
		}
	}
	return w.files, nil
}

// writeReceipts gives a receipt files of its own. Among real rows, it could be
// compacted away before it is looked for.
func (w *fileWriter) writeReceipts(receipt *storage.Receipt) ([]*file, error) {
	defer tableWriters.Put(w.table)
	for _, part := range receipt.Parts {
		if err := w.start(part, "receipt"); err != nil {
			return nil, err
		}
		w.table.add(receipt.Key(part), []byte{rowFormat}, w.written)
	}
	return w.files, w.end()
}

// start ends any open file, and opens the next.
func (w *fileWriter) start(part int, name string) error {
	err := w.end()
	if err == nil {
		w.open, err = w.folders.create(part, name)
	}
	if err == nil {
		w.files = append(w.files, w.open)
		w.table.reset(w.open)
	}
	return err
}

func (w *fileWriter) end() error {
	if w.open == nil {
		return nil
	}
	defer func() { w.open = nil }()
	return errors.Join(w.table.finish(), w.open.Close())
}
