package storage

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
)

func TestSpoolYieldsTheLatestOfEachKeyInOrder(t *testing.T) {
	for name, c := range map[string]struct {
		shape  model.Space
		memory int64
	}{
		"in memory":       {model.Space{IDBytes: 20, Partitions: 2}, 64 << 20},
		"spilled":         {model.Space{IDBytes: 20, Partitions: 3}, 64 << 10},
		"integer ids":     {model.Space{IntIDs: true, IDBytes: 8, Partitions: 1}, 1 << 20},
		"many partitions": {model.Space{IDBytes: 20, Partitions: 1000}, 1 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			s := &Space{Space: c.shape}
			spool := newSpool(s, extsort.NewPool(t.TempDir(), c.memory))
			want := fillSpool(t, spool)

			var mu sync.Mutex
			var got []string
			err := spool.Read(spool.Pending(s.Partitions), 2, func(r *Reader, group int) (err error) {
				mu.Lock()
				defer mu.Unlock()
				for kind := TagKeys; kind <= IndexKeys && err == nil; kind++ {
					start := len(got)
					err = r.Each(kind, group, func(record *Record) error {
						got = append(got, spell(kind, record.Part, record.Key[PrefixBytes:])+string(record.Value))
						return nil
					})
					if !slices.IsSorted(got[start:]) {
						t.Errorf("kind %d of group %d is out of order", kind, group)
					}
				}
				spool.Done(group)
				return err
			})
			if err := cmp.Or(err, spool.pool.Close()); err != nil {
				t.Fatal(err)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("got %d records that are not the %d added", len(got), len(want))
			}
			if pending := spool.Pending(s.Partitions); len(pending) > 0 {
				t.Errorf("groups %v are still pending", pending)
			}
		})
	}
}

func spell(kind, part int, key []byte) string { return fmt.Sprintf("%d %04d %x ", kind, part, key) }

// fillSpool adds rows whose ids mostly share a stem, and returns the records
// that should come out, sorted.
func fillSpool(t *testing.T, spool *Spool) []string {
	s, rng := spool.space, rand.New(rand.NewPCG(1, 2))
	id := func() model.ID {
		switch n := rng.IntN(1 + rng.IntN(3000)); {
		case s.IntIDs:
			return model.AppendIntID(nil, int64(n-100))
		case n%997 == 996:
			return model.ID([]string{"", "a", "user", "zz"}[rng.IntN(4)])
		default:
			return fmt.Appendf(nil, "user-%d%s", n, strings.Repeat("x", n%9))
		}
	}
	latest := map[string]string{}
	for batch := range 30 {
		table, value := &Table{Space: s, ID: int32(2 + batch%3)}, fmt.Sprint("batch ", batch)
		table.Edge = table.ID > 2
		err := spool.add(table, func(r *Records) error {
			for range 1000 {
				key := model.Key{Src: id()}
				if table.Edge {
					key.Dst, key.Rank = id(), rng.Int64N(3)-1
					for _, h := range table.halves(key) {
						latest[spell(EdgeKeys, s.Part(h.at), s.appendHalf(nil, &h))] = value
					}
				} else {
					entry := s.AppendID([]byte("index"), key.Src)
					r.AddIndexEntry(key.Src, entry, []byte(value))
					latest[spell(IndexKeys, s.Part(key.Src), entry)] = value
					latest[spell(TagKeys, s.Part(key.Src), s.appendOwner(nil, key.Src, table.ID))] = value
				}
				r.AddRow(&key, []byte(value))
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	want := slices.Sorted(maps.Keys(latest))
	for i, key := range want {
		want[i] += latest[key]
	}
	return want
}
