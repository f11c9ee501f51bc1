package sst

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

const (
	// roundBytes of files are worth an INGEST job, which runs while more are written.
	roundBytes = 12 << 20
	maxWriters = 4
	// settleTime is how long a run that is ending waits for its INGEST job.
	settleTime = 10 * time.Second
)

// Flush implements target.Stager. It leaves no file behind, whether it succeeds
// or not. Another Flush carries on with the partitions that were not finished.
func (t *Target) Flush(ctx context.Context, partitions int) error {
	return t.Drain(ctx, partitions, func(s *storage.Space, spool *storage.Spool, groups []int) error {
		return t.withFolders(ctx, s, func(f *folders) error {
			if s.Replicas > 1 {
				var parts []int
				for _, group := range groups {
					parts = append(parts, spool.Parts(group)...)
				}
				if err := t.rehearse(ctx, f, s, parts); err != nil {
					return err
				}
			}
			return t.deliver(ctx, f, s, spool, groups)
		})
	})
}

// withFolders calls use while it alone has a space's folders, and they hold no
// other files of ours.
func (t *Target) withFolders(ctx context.Context, s *storage.Space, use func(*folders) error) (err error) {
	if err := awaitReplicas(ctx, func() error { return t.checkOpen(ctx, s) }); err != nil {
		return err
	}
	f, err := findFolders(t.paths, s)
	if err == nil {
		err = f.lock(ctx)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.unlock()) }()
	// A killed run's job goes on, and must not lose its files on only some replicas.
	if err := t.awaitIngestJobs(ctx, s); err != nil {
		return err
	}
	if err := f.sweep(); err != nil {
		return err
	}
	if err = use(f); t.jobUnsettled {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
		defer cancel()
		_ = t.awaitIngestJobs(ctx, s) // The files must go whether the job ends or not.
	}
	return errors.Join(err, f.sweep())
}

// round is the complete files of some groups.
type round struct {
	groups []int
	files  []*file
}

// deliver writes the files of a spool's groups, and ingests them as they become ready.
func (t *Target) deliver(ctx context.Context, f *folders, s *storage.Space, spool *storage.Spool, groups []int) error {
	var markers gaps
	first, err := t.isLargeFirstLoad(ctx, f, s, spool, groups[0])
	if first {
		markers, err = t.markerGaps(ctx, s)
	}
	if err != nil {
		return err
	}
	writing, stop := context.WithCancel(ctx)
	defer stop()
	ready := make(chan round, len(groups))
	var writeErr, ingestErr error
	// A storaged ingests with one thread. While that is behind, the writers take turns,
	// which leaves it a core of a shared machine and keeps the files few.
	var waitingBytes atomic.Int64
	var turn sync.Mutex
	go func() {
		defer close(ready)
		writeErr = spool.Read(groups, min(runtime.GOMAXPROCS(0), maxWriters), func(r *storage.Reader, group int) error {
			if waitingBytes.Load() >= roundBytes {
				turn.Lock()
				defer turn.Unlock()
			}
			files, err := newFileWriter(f).writeGroup(writing, r, group, markers)
			if err == nil {
				for _, file := range files {
					waitingBytes.Add(int64(file.size))
				}
				ready <- round{groups: []int{group}, files: files}
			}
			return err
		})
	}()
	if first {
		t.compact(ctx, s)
	}
	var next round
	for group := range ready {
		next.groups, next.files = append(next.groups, group.groups...), append(next.files, group.files...)
		if waitingBytes.Load() >= roundBytes && len(ready) == 0 && ingestErr == nil {
			waitingBytes.Store(0)
			if ingestErr = t.ingestRound(ctx, f, s, spool, next); ingestErr != nil {
				stop()
			}
			next = round{}
		}
	}
	if err := cmp.Or(ingestErr, writeErr); err != nil || len(next.groups) == 0 {
		return err
	}
	return t.ingestRound(ctx, f, s, spool, next)
}

func (t *Target) ingestRound(ctx context.Context, f *folders, s *storage.Space, spool *storage.Spool, r round) error {
	var parts []int
	for _, file := range r.files {
		parts = append(parts, f.hub[file.part])
	}
	slices.Sort(parts)
	receipt := storage.NewReceipt(s, slices.Compact(parts))
	if err := t.ingest(ctx, f, receipt, r.files); err != nil {
		return err
	}
	for _, group := range r.groups {
		spool.Done(group)
	}
	_ = t.Revoke(ctx, receipt) // Compaction drops a receipt that stays.
	return nil
}
