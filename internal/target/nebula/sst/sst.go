// Package sst is the target driver that loads NebulaGraph by writing RocksDB
// files into storaged's folders and running INGEST. That passes by raft, so the
// driver itself sees to it that all replicas end up alike. Reads, and writes
// that files cannot express, are those of package storage.
package sst

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

// DefaultMemoryBytes is the memory for staged rows unless Options name another.
const DefaultMemoryBytes = 150 << 20

// Options say where files go.
type Options struct {
	// Dirs holds each data_path of each storaged, as DIR or HOST:PORT=DIR.
	Dirs []string
	// TempDir takes the staged rows that do not fit in MemoryBytes. If it is
	// empty, the system's temporary folder does.
	TempDir     string
	MemoryBytes int64
}

// Target is one graph space, whose staged rows are ingested as files.
type Target struct {
	*storage.Target
	options Options
	paths   []dataPath

	// flushing is shared by calls of Stage, which also need admitting to change
	// what follows.
	flushing  sync.RWMutex
	admitting sync.Mutex
	spool     *storage.Spool
	encoders  map[*storage.Table]*rowEncoder

	delivery     *delivery
	jobUnsettled bool
	failedJobs   int
	// lost is why staged rows were dropped. No later Flush can succeed.
	lost error
}

var (
	_ target.Target = (*Target)(nil)
	_ target.Stager = (*Target)(nil)
)

// Open logs in at graphd. It changes nothing, and the space need not exist.
func Open(ctx context.Context, config nebula.Config, options Options) (*Target, error) {
	paths, err := parseDataPaths(options.Dirs)
	if err != nil {
		return nil, err
	}
	direct, err := storage.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	options.MemoryBytes = cmp.Or(options.MemoryBytes, DefaultMemoryBytes)
	return &Target{Target: direct, options: options, paths: paths}, nil
}

// Close drops what was staged and not flushed, and removes its files.
func (t *Target) Close() error {
	t.flushing.Lock()
	defer t.flushing.Unlock()
	return errors.Join(t.discard(context.Background()), t.Target.Close())
}

// Prepare implements target.Target. It also removes the files of killed runs, and
// refuses folders that the server does not read, as early as that can be known.
func (t *Target) Prepare(ctx context.Context, space model.Space, labels []*model.Label) error {
	schema, err := t.Describe(ctx)
	if err != nil {
		return err
	}
	if schema.Exists {
		if err := t.tryFolders(ctx); err != nil {
			return err
		}
		return t.Target.Prepare(ctx, space, labels)
	}
	hosts, _, err := t.StorageHosts(ctx)
	if err != nil {
		return err
	}
	if len(hosts) > len(t.paths) {
		return model.Refusef("the new space may be put on any of %s; give an --sst-dir for each, or use --via storage",
			strings.Join(hosts, ", "))
	}
	if err := t.Target.Prepare(ctx, space, labels); err != nil {
		return err
	}
	return t.tryFolders(ctx)
}

// tryFolders rehearses with enough partitions to use every folder and every host.
func (t *Target) tryFolders(ctx context.Context) error {
	t.flushing.Lock()
	defer t.flushing.Unlock()
	if t.delivery != nil {
		return nil // The folders are in use, so they have been tried.
	}
	if err := t.CheckMayWrite(ctx); err != nil {
		return err
	}
	s, err := t.Reload(ctx)
	if err != nil {
		return err
	}
	d, err := t.claim(ctx, s)
	if err != nil {
		return err
	}
	var parts []int
	used := map[string]bool{}
	for _, part := range s.Parts() {
		before := len(used)
		for _, place := range slices.Concat(d.folders.byPart[part], s.Peers[part]) {
			used[place] = true
		}
		if len(used) > before {
			parts = append(parts, part)
		}
	}
	if err = t.rehearse(ctx, d.folders, s, parts); errors.Is(err, errSkipped) {
		err = model.Refusef("%w", err)
	}
	return errors.Join(err, t.release(ctx, d))
}
