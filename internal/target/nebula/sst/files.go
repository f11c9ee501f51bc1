package sst

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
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
	table   tableWriter
	key     []byte
	// written ends each row.
	written []byte
}

func newFileWriter(f *folders) *fileWriter {
	return &fileWriter{folders: f, written: binary.LittleEndian.AppendUint64(nil, uint64(time.Now().UnixMicro()))}
}

// writeBucket empties one of a spool's buckets into files.
func (w *fileWriter) writeBucket(ctx context.Context, spool *storage.Spool, bucket int) (files []*file, err error) {
	for kind := storage.TagKeys; kind <= storage.IndexKeys && err == nil; kind++ {
		records := spool.Open(kind, bucket)
		for more := records.Next(); more && err == nil; {
			var f *file
			if f, err = w.folders.create(records.Part, fmt.Sprintf("%d-%d", kind, len(files))); err == nil {
				files = append(files, f)
				more = w.fill(f, kind, records)
				err = errors.Join(w.table.finish(), f.Close(), context.Cause(ctx))
			}
		}
		err = errors.Join(err, records.Close())
	}
	return files, err
}

// fill writes the current record and those after it that belong in the same
// file, and reports whether there are more.
func (w *fileWriter) fill(f *file, kind int, records *storage.SpoolCursor) (more bool) {
	w.table.reset(f)
	w.key = storage.AppendPrefix(w.key[:0], kind, f.part)
	tail := w.written
	if kind == storage.IndexKeys {
		tail = nil
	}
	for more = true; more && records.Part == f.part && w.table.size() < fileBytes; more = records.Next() {
		w.key = append(w.key[:storage.PrefixBytes], records.Key...)
		if kind == storage.EdgeKeys {
			w.key = append(w.key, storage.EdgeKeyEnd)
		}
		w.table.add(w.key, records.Value, tail)
	}
	return more
}

// writeReceipt writes a file that holds only the receipt. Among real rows, it
// could be compacted away before it is looked for.
func (w *fileWriter) writeReceipt(receipt *storage.Receipt, part int) (*file, error) {
	f, err := w.folders.create(part, "receipt")
	if err != nil {
		return nil, err
	}
	w.table.reset(f)
	w.table.add(receipt.Key(part), []byte{rowFormat}, w.written)
	return f, errors.Join(w.table.finish(), f.Close())
}
