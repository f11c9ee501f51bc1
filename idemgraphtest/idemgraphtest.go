// Package idemgraphtest tests that a connector is idempotent. It needs no server.
package idemgraphtest

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idemgraph/idemgraph"
)

// Check loads a sample through a connector into a scratch graph, and fails the
// test with the differing vertices and edges unless the graph stays the same when
// the connector runs
//
//   - again, with the clock over a year ahead, which shows keys and props that are
//     made from random numbers or the time;
//   - on the sample reversed, and without its first or its last item, which shows
//     those made from a counter or a position.
//
// It also fails if the sample has rejects. sample needs at least two items, each of
// which makes whole records, whatever the others are. connect is called for each
// run, and its Target is ignored. One run is in a [synctest] bubble, so the
// connector should read the sample that it is given, and not the network.
func Check[T any](t *testing.T, sample []T, connect func(sample []T) idemgraph.Job) {
	t.Helper()
	if err := check(t, sample, connect); err != nil {
		t.Error(err)
	}
}

func check[T any](t *testing.T, sample []T, connect func([]T) idemgraph.Job) error {
	if len(sample) < 2 {
		return errors.New("the sample needs at least two items, to show whether their order matters")
	}
	graph := newScratch(t)
	want, err := graph.load(t.Context(), connect(slices.Clone(sample)))
	if err != nil {
		return fmt.Errorf("the first run: %w", err)
	}
	if len(want) == 0 {
		return errors.New("the connector made nothing of the sample")
	}

	var got []string
	later := time.Now().AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second + time.Millisecond + time.Microsecond)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(later))
		got, err = graph.load(t.Context(), connect(slices.Clone(sample)))
	})
	if err := compare("a second run, a year later", "a random number, the clock or a counter", want, got, err); err != nil {
		return err
	}

	// An empty graph also shows the changes that IfAbsent or a version keeps out.
	reversed := slices.Clone(sample)
	slices.Reverse(reversed)
	got, err = newScratch(t).load(t.Context(), connect(reversed))
	if err := compare("a run on the reversed sample", "a counter or the order of the records", want, got, err); err != nil {
		return err
	}

	// A connector that sorts before it counts is shown only by a gap.
	for _, part := range [][]T{sample[1:], sample[:len(sample)-1]} {
		job := connect(slices.Clone(part))
		job.Sources = slices.Clone(job.Sources)
		for i := range job.Sources {
			job.Sources[i].Mirror = false
		}
		got, err = graph.load(t.Context(), job)
		if err := compare("a run on the sample less one item", "a counter or the other records", want, got, err); err != nil {
			return err
		}
	}
	return nil
}

func newScratch(t *testing.T) scratch {
	dir := t.TempDir()
	return scratch{file: filepath.Join(dir, "graph.db"), state: filepath.Join(dir, "state")}
}
