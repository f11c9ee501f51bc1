package sst

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

const (
	// largeBytes of staged rows are worth clearing the way for.
	largeBytes = 16 << 20
	// maxGaps bounds the files that gaps add to a partition, on average.
	maxGaps = 4
)

var errManyMarkers = errors.New("too many markers")

// gaps holds, for each partition, sorted ids of vertices that no file should span.
type gaps map[int][][]byte

// pass drops the ids that come before a key, and reports whether there were any.
func pass(ids *[][]byte, key []byte) (passed bool) {
	for len(*ids) > 0 && bytes.Compare((*ids)[0], key) < 0 {
		*ids, passed = (*ids)[1:], true
	}
	return passed
}

// RocksDB keeps a file as it is only if nothing stored lies between its first key
// and its last; otherwise it rewrites the file, and stalls writes meanwhile. In an
// empty space two things lie there: what CLEAR SPACE leaves until a compaction, and
// our markers. A large first load gains by clearing the one and avoiding the other.

// isLargeFirstLoad is true only if a compaction would be small beside the load.
func (t *Target) isLargeFirstLoad(ctx context.Context, f *folders, s *storage.Space, spool *storage.Spool, group int) (bool, error) {
	if size := spool.Size(); size < largeBytes || f.storedBytes() > 2*size {
		return false, nil
	}
	used, err := t.HasEdges(ctx, s, spool.Parts(group)[0])
	return !used && err == nil, err
}

func (t *Target) compact(ctx context.Context, s *storage.Space) {
	// The load is right whether or not this works.
	_ = t.watching(ctx, s, func(ctx context.Context) error { return t.RunJob(ctx, "COMPACT") })
}

// markerGaps finds the markers, unless they are too many to cut files around.
func (t *Target) markerGaps(ctx context.Context, s *storage.Space) (gaps, error) {
	if s.Table(model.MarkerTag) == nil {
		return nil, nil
	}
	markers, count := gaps{}, 0
	err := t.Scan(ctx, &model.Label{Name: model.MarkerTag}, func(key model.Key, _ model.Row) error {
		if count++; count > maxGaps*s.Partitions+64 {
			return errManyMarkers
		}
		part := s.Part(key.Src)
		markers[part] = append(markers[part], s.AppendID(nil, key.Src))
		return nil
	})
	if errors.Is(err, errManyMarkers) {
		return nil, nil
	}
	for _, ids := range markers {
		slices.SortFunc(ids, bytes.Compare)
	}
	return markers, err
}

// storedBytes is about how much the fullest storaged holds of the space. What
// cannot be seen counts as vast.
func (f *folders) storedBytes() (most int64) {
	for _, root := range f.roots {
		var size int64
		entries, err := os.ReadDir(filepath.Join(root, "data"))
		if err != nil {
			return math.MaxInt64
		}
		for _, entry := range entries {
			// Files come and go as RocksDB compacts.
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		most = max(most, size)
	}
	return most
}
