// Package sqlite is the embedded target: a plain SQLite file with a table for
// each tag (_vid) and edge type (_src, _dst, _rank), and a column for each prop.
//
// The file is in WAL mode, so others can query it during a load, and each batch
// is one transaction, so a killed run leaves whole batches.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Target is a graph in one SQLite file.
type Target struct {
	path string

	writing sync.Mutex
	writer  *sqlite3.Conn

	pooling sync.Mutex
	idle    []*sqlite3.Conn

	inbound inbound
}

// Open returns the graph at path. It touches nothing: Prepare creates the file.
func Open(path string) *Target { return &Target{path: path} }

// Traits implements target.Target. SQLite has one writer, and likes large
// transactions.
func (t *Target) Traits(model.Space) target.Traits {
	return target.Traits{
		Partitions: 1,
		Partition:  func(model.ID) int { return 0 },
		BatchRows:  32 << 10,
		BatchBytes: 4 << 20,
		Workers:    1,
		QuickScan:  true,
	}
}

// Close implements target.Target. No call may be under way.
func (t *Target) Close() error {
	var err error
	for _, c := range append(t.idle, t.inbound.conn, t.writer) {
		err = errors.Join(err, c.Close())
	}
	t.idle, t.inbound.conn, t.writer = nil, nil, nil
	return t.classify(context.Background(), err)
}

const (
	// busyWait is short, since waiting longer is the caller's retry.
	busyWait = 250 * time.Millisecond

	readerSettings = `PRAGMA cache_size = -8192`
	// A power cut may lose the last transactions, the job's marker with them,
	// but cannot damage the file. The page size applies only to a new one.
	writerSettings = `PRAGMA page_size = 16384; PRAGMA cache_size = -16384; PRAGMA journal_mode = WAL;
		PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 4096`
)

// connect opens a connection into slot, unless it has one. Readers too ask for
// write access: without it they could not remove the WAL's files when they close.
func (t *Target) connect(slot **sqlite3.Conn, flags sqlite3.OpenFlag, settings string) error {
	if *slot != nil {
		return nil
	}
	c, err := sqlite3.OpenFlags(t.path, sqlite3.OPEN_READWRITE|flags)
	if err != nil {
		return err
	}
	if err := errors.Join(c.BusyTimeout(busyWait), c.Exec(settings)); err != nil {
		return errors.Join(err, c.Close())
	}
	*slot = c
	return nil
}

// update runs change in a write transaction.
func (t *Target) update(ctx context.Context, flags sqlite3.OpenFlag, change func(*session) error) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	if err := t.connect(&t.writer, flags, writerSettings); err != nil {
		return t.classify(ctx, err)
	}
	return t.classify(ctx, transact(ctx, t.writer, "BEGIN IMMEDIATE", change))
}

// view runs read in a snapshot, on a connection of its own.
func (t *Target) view(ctx context.Context, read func(*session) error) error {
	var c *sqlite3.Conn
	t.pooling.Lock()
	if n := len(t.idle); n > 0 {
		c, t.idle = t.idle[n-1], t.idle[:n-1]
	}
	t.pooling.Unlock()
	if err := t.connect(&c, 0, readerSettings); err != nil {
		return t.classify(ctx, err)
	}
	defer func() {
		t.pooling.Lock()
		defer t.pooling.Unlock()
		t.idle = append(t.idle, c)
	}()
	return t.classify(ctx, transact(ctx, c, "BEGIN", read))
}

// classify names the file in an error of SQLite's and gives it its class. Other
// errors pass as they are.
func (t *Target) classify(ctx context.Context, err error) error {
	var code sqlite3.ErrorCode
	if !errors.As(err, &code) {
		return err
	}
	err = fmt.Errorf("%s: %w", t.path, err)
	switch code {
	case sqlite3.INTERRUPT:
		return context.Cause(ctx)
	case sqlite3.BUSY, sqlite3.LOCKED, sqlite3.PROTOCOL:
		return &target.Error{Class: target.Transient, Err: err}
	case sqlite3.CONSTRAINT, sqlite3.MISMATCH, sqlite3.TOOBIG:
		return &target.Error{Class: target.BadRow, Err: err}
	case sqlite3.CORRUPT:
		return fmt.Errorf("%w; restore the file from a backup, or remove it to load the graph anew", err)
	case sqlite3.NOTADB:
		return model.Refusef("%s is not a SQLite database; name another target", t.path)
	default:
		return err
	}
}
