// Package sst is the target driver that loads NebulaGraph by writing RocksDB
// files into storaged's folders and running INGEST. That passes by raft, so the
// driver itself sees to it that all replicas end up alike. Reads, and writes
// that files cannot express, are those of package storage.
package sst

import (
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

// Target is one graph space, whose staged rows are ingested as files.
type Target struct {
	*storage.Target
	paths []dataPath

	mu       sync.Mutex
	encoders map[*storage.Table]*rowEncoder

	// The lock on the folders guards these.
	jobUnsettled bool
	failedJobs   int
}

var (
	_ target.Target = (*Target)(nil)
	_ target.Stager = (*Target)(nil)
)

// Open logs in at graphd. It changes nothing, and the space need not exist. dirs
// holds each data_path of each storaged, as DIR or HOST:PORT=DIR.
func Open(ctx context.Context, config nebula.Config, dirs []string) (*Target, error) {
	paths, err := parseDataPaths(dirs)
	if err != nil {
		return nil, err
	}
	direct, err := storage.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Target{Target: direct, paths: paths, encoders: map[*storage.Table]*rowEncoder{}}, nil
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

// Traits implements target.Target. A flush costs INGEST jobs, and a checkpoint
// would put its markers in the way of the files.
func (t *Target) Traits(space model.Space) target.Traits {
	traits := t.Target.Traits(space)
	traits.FlushRows = 0
	return traits
}

// tryFolders rehearses with enough partitions to use every folder and every host.
func (t *Target) tryFolders(ctx context.Context) error {
	if err := t.CheckMayWrite(ctx); err != nil {
		return err
	}
	s, err := t.Reload(ctx)
	if err != nil {
		return err
	}
	err = t.withFolders(ctx, s, func(f *folders) error {
		var parts []int
		used := map[string]bool{}
		for _, part := range s.Parts() {
			before := len(used)
			for _, place := range slices.Concat(f.byPart[part], s.Peers[part]) {
				used[place] = true
			}
			if len(used) > before {
				parts = append(parts, part)
			}
		}
		return t.rehearse(ctx, f, s, parts)
	})
	if errors.Is(err, errSkipped) {
		return model.Refusef("%w", err)
	}
	return err
}
