package sst

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

const (
	// roundBytes of files are worth an INGEST job, which runs while more are written.
	roundBytes = 64 << 20
	maxWriters = 4
	// settleTime is how long a run that is ending waits for its INGEST job.
	settleTime = 10 * time.Second
)

// delivery is the use of a space's folders, from locking them to sweeping them.
type delivery struct {
	space   *storage.Space
	folders *folders
	// pending files are written, and not known to be ingested.
	pending []*file
}

// Flush implements target.Stager. After a failure that may pass, the files are
// kept and another Flush carries on with them.
func (t *Target) Flush(ctx context.Context) error {
	t.flushing.Lock()
	defer t.flushing.Unlock()
	if t.lost != nil || t.spool == nil && t.delivery == nil {
		return t.lost
	}
	err := t.flush(ctx)
	if err != nil && target.Classify(err) != target.Fatal && ctx.Err() == nil {
		return err
	}
	t.lost = err
	return errors.Join(err, t.discard(ctx))
}

func (t *Target) flush(ctx context.Context) error {
	s, err := t.recheck(ctx)
	if err != nil {
		return err
	}
	if t.delivery == nil {
		t.delivery, err = t.claim(ctx, s)
	} else {
		err = t.awaitIngestJobs(ctx, s)
	}
	if err != nil {
		return err
	}
	d := t.delivery
	if len(d.pending) > 0 {
		if err := t.deliver(ctx, d, d.pending); err != nil {
			return err
		}
		d.pending = nil
	}
	if t.spool == nil {
		return nil
	}
	if err := t.spool.Seal(); err != nil {
		return err
	}
	if parts := slices.DeleteFunc(s.Parts(), t.spool.Empty); s.Replicas > 1 && len(parts) > 0 {
		if err := t.rehearse(ctx, d.folders, s, parts); err != nil {
			return err
		}
	}
	return t.drain(ctx, d)
}

// recheck returns the space as it is now, unless the staged rows no longer fit it.
func (t *Target) recheck(ctx context.Context) (*storage.Space, error) {
	s, err := t.Reload(ctx)
	if err != nil {
		return nil, err
	}
	for staged := range t.encoders {
		now := s.Table(staged.Name)
		if now == nil || s.ID != staged.Space.ID || now.ID != staged.ID ||
			!slices.EqualFunc(now.Indexes, staged.Indexes, func(a, b storage.Index) bool { return a.ID == b.ID }) {
			return nil, fmt.Errorf("%s or its indexes were dropped or created during the run; running again continues", staged.Name)
		}
	}
	return s, nil
}

// claim locks a space's folders and clears them of what killed runs left.
func (t *Target) claim(ctx context.Context, s *storage.Space) (*delivery, error) {
	if err := awaitReplicas(ctx, func() error { return t.checkOpen(ctx, s) }); err != nil {
		return nil, err
	}
	f, err := findFolders(t.paths, s)
	if err == nil {
		err = f.lock(ctx)
	}
	if err != nil {
		return nil, err
	}
	// A killed run's job goes on, and must not be finished by only some replicas.
	if err = t.awaitIngestJobs(ctx, s); err == nil {
		err = f.sweep()
	}
	if err != nil {
		return nil, errors.Join(err, f.unlock())
	}
	return &delivery{space: s, folders: f}, nil
}

// release ends a delivery, even if ctx has ended.
func (t *Target) release(ctx context.Context, d *delivery) error {
	if t.jobUnsettled {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
		defer cancel()
		_ = t.awaitIngestJobs(ctx, d.space) // The files must go whether the job ends or not.
	}
	return errors.Join(d.folders.sweep(), d.folders.unlock())
}

// discard drops whatever is staged or pending.
func (t *Target) discard(ctx context.Context) error {
	var err error
	if t.spool != nil {
		err = t.spool.Close()
	}
	if t.delivery != nil {
		err = errors.Join(err, t.release(ctx, t.delivery))
	}
	t.spool, t.delivery, t.encoders = nil, nil, nil
	return err
}

// drain writes the spool to files and ingests them as they become ready. If an
// INGEST fails it writes the rest all the same, since the spool is read only once.
func (t *Target) drain(ctx context.Context, d *delivery) error {
	spool := t.spool
	t.spool = nil
	written := make(chan []*file, storage.SpoolBuckets)
	var writeErr, ingestErr error
	go func() {
		defer close(written)
		writeErr = errors.Join(writeFiles(ctx, spool, d.folders, written), spool.Close())
	}()
	size := 0
	for files := range written {
		d.pending = append(d.pending, files...)
		for _, f := range files {
			size += f.size
		}
		if size >= roundBytes && len(written) == 0 && ingestErr == nil {
			if ingestErr = t.deliver(ctx, d, d.pending); ingestErr == nil {
				d.pending, size = nil, 0
			}
		}
	}
	switch {
	case writeErr != nil:
		return writeErr
	case ingestErr != nil || len(d.pending) == 0:
		return ingestErr
	default:
		return t.deliver(ctx, d, d.pending)
	}
}

// writeFiles sends the files of each bucket when all of them are complete.
func writeFiles(ctx context.Context, spool *storage.Spool, f *folders, written chan<- []*file) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(runtime.GOMAXPROCS(0), maxWriters) {
		group.Go(func() error {
			w := newFileWriter(f)
			for bucket := int(taken.Add(1)) - 1; bucket < storage.SpoolBuckets; bucket = int(taken.Add(1)) - 1 {
				files, err := w.writeBucket(ctx, spool, bucket)
				if err != nil {
					return err
				}
				written <- files
			}
			return nil
		})
	}
	return group.Wait()
}
