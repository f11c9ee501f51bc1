package storage

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

const (
	// requestBytes is about how much Flush sends at once. More gains nothing.
	requestBytes               = 256 << 10
	feedersPerHost, maxFeeders = 3, 16
)

// Stage implements target.Stager. It holds back rows to Insert or Put, because
// storaged takes them for far less CPU time once both halves of the edges are in
// the order of its keys. All else is written at once.
func (t *Target) Stage(ctx context.Context, pool *extsort.Pool, b *target.Batch) error {
	if t.HoldIn(pool); !Stageable(b) {
		return t.Write(ctx, b)
	}
	table, err := t.WritableTable(ctx, b.Label)
	if err != nil {
		return err
	}
	return t.Hold(table, func(r *Records) error {
		var value wire.Buffer
		return t.Complete(ctx, table, b, func(key *model.Key, values []model.Value) {
			value = appendProps(value[:0].Byte(int(b.Mode)), table.Columns, values)
			r.AddRow(key, value)
		})
	})
}

// Stageable reports whether b holds whole rows that can wait. A marker cannot.
func Stageable(b *target.Batch) bool {
	return len(b.Changes) > 0 && b.Label.Name != model.MarkerTag && (b.Mode == target.Insert || b.Mode == target.Put)
}

// HoldIn says where Hold keeps records, and forgets those in another pool.
func (t *Target) HoldIn(pool *extsort.Pool) {
	t.draining.RLock()
	defer t.draining.RUnlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pool != pool {
		t.pool, t.spool = pool, nil
	}
}

// Hold keeps the records that fill gathers until a Drain succeeds. A driver that
// calls it has its own Stage and Flush, and values of its own kind.
func (t *Target) Hold(table *Table, fill func(*Records) error) error {
	t.draining.RLock()
	defer t.draining.RUnlock()
	t.mu.Lock()
	if t.spool == nil {
		t.spool = newSpool(table.Space, t.pool)
	}
	spool := t.spool
	t.mu.Unlock()
	return spool.add(table, fill)
}

// Drain has write deliver the groups that hold anything for the first so many
// partitions, if any do, to the space as it is now.
func (t *Target) Drain(ctx context.Context, partitions int, write func(s *Space, spool *Spool, groups []int) error) error {
	t.draining.Lock()
	defer t.draining.Unlock()
	if t.spool == nil {
		return nil
	}
	s, err := t.reloadFor(ctx, t.spool)
	if groups := t.spool.Pending(partitions); err == nil && len(groups) > 0 {
		err = write(s, t.spool, groups)
	}
	if err != nil {
		return err
	}
	if len(t.spool.Pending(target.AllPartitions)) == 0 {
		t.spool.tape.Release()
		t.spool = nil
	}
	return nil
}

// reloadFor fails if a spool's records no longer suit the space.
func (t *Target) reloadFor(ctx context.Context, spool *Spool) (*Space, error) {
	s, err := t.Reload(ctx)
	if err != nil {
		return nil, err
	}
	return s, spool.check(s)
}

// Flush implements target.Stager. After a failure, another Flush carries on with
// the partitions that were not finished.
//
// The partitions go in the order of their keys, so that RocksDB's new files lie beside
// the old ones, and its compactions need not rewrite those.
func (t *Target) Flush(ctx context.Context, partitions int) error {
	err := t.Drain(ctx, partitions, func(s *Space, spool *Spool, groups []int) error {
		err := spool.Read(groups, min(feedersPerHost*len(s.Hosts()), maxFeeders), func(r *Reader, group int) error {
			f := feeder{Target: t, space: s, spool: spool, parcels: map[route]*parcel{}}
			for _, kind := range []int{TagKeys, EdgeKeys} {
				if err := r.Each(kind, group, func(record *Record) error { return f.add(ctx, record) }); err != nil {
					return err
				}
			}
			err := f.sendAll(ctx)
			if err == nil {
				spool.Done(group)
			}
			return err
		})
		if err == nil {
			// The rows of a label that was never altered went without its columns' names.
			_, err = t.reloadFor(ctx, spool)
		}
		return err
	})
	if target.Classify(err) == target.BadRow {
		// The rows were checked, and there is no batch to split.
		return &target.Error{Class: target.Fatal, Err: errors.Join(errors.New("the schema changed during the run"), err)}
	}
	return err
}

// feeder packs sorted records into requests.
type feeder struct {
	*Target
	space   *Space
	spool   *Spool
	parcels map[route]*parcel
	size    int

	// last is the route of the record before, which most records share.
	last      route
	table     *Table
	parcel    *parcel
	at, other model.ID
}

// route is what the rows of one request have in common.
type route struct {
	label int32
	mode  target.Mode
}

func (f *feeder) add(ctx context.Context, record *Record) error {
	s, key, props := f.space, record.Key[PrefixBytes:], record.Value[1:]
	h := half{at: s.readID(key, &f.at), edgeType: int32(binary.LittleEndian.Uint32(key[s.IDBytes:]))}
	if r := (route{max(h.edgeType, -h.edgeType), target.Mode(record.Value[0])}); r != f.last {
		if f.parcels[r] == nil {
			f.parcels[r] = newParcel(s)
		}
		f.last, f.table, f.parcel = r, f.spool.tables[r.label], f.parcels[r]
	}
	if rest := key[s.IDBytes+4:]; f.table.Edge {
		h.rank, h.other = model.ID(rest).Int(), s.readID(rest[8:], &f.other)
		f.parcel.addHalf(record.Part, h, props)
	} else {
		f.parcel.addVertex(record.Part, h.at, f.table.ID, props)
	}
	if f.size += len(record.Key) + len(props); f.size < requestBytes {
		return nil
	}
	return f.sendAll(ctx)
}

func (f *feeder) sendAll(ctx context.Context) error {
	for r, p := range f.parcels {
		var names []string
		table := f.spool.tables[r.label]
		if table.Version > 0 {
			names = columnNames(table.Columns)
		}
		if err := f.send(ctx, f.space, table.insertRequest(p, r.mode, names)); err != nil {
			return err
		}
		p.release()
	}
	clear(f.parcels)
	f.last, f.size = route{}, 0
	return nil
}
