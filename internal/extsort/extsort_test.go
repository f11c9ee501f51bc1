package extsort

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestSortsWhateverTheBudget(t *testing.T) {
	for _, budget := range []int64{0, 200 << 10, 64 << 20} {
		t.Run(fmt.Sprint(budget), func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, uint64(budget)))
			pool := NewPool(t.TempDir(), budget)
			sorter := pool.NewSorter()
			writers := []*Writer{sorter.NewWriter(), sorter.NewWriter()}
			var want [3][]Record
			for i := range 30_000 {
				size := random.IntN(200)
				if i%5000 == 0 {
					size = 3 * blockBytes
				}
				r := Record{
					Order: random.Uint64() >> random.IntN(64) & ^uint64(7),
					Key:   fmt.Appendf(nil, "%d-%d", random.IntN(100), i),
					Value: bytes.Repeat([]byte{byte(i)}, size+1),
				}
				bucket := random.IntN(len(want))
				want[bucket] = append(want[bucket], r)
				writers[i%2].Add(bucket, r.Order, r.Key, r.Value)
			}
			for _, w := range writers {
				if err := w.Flush(); err != nil {
					t.Fatal(err)
				}
			}
			for _, bucket := range want {
				slices.SortFunc(bucket, func(a, b Record) int { return a.compare(&b) })
			}

			var got []Record
			err := sorter.Each(func(r *Record) error {
				got = append(got, Record{r.Order, bytes.Clone(r.Key), bytes.Clone(r.Value)})
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(got, slices.Concat(want[:]...)) {
				t.Error("the records differ from those sorted in memory")
			}
			if spilled := pool.Spilled() > 0; spilled != (budget < 1<<20) {
				t.Errorf("spilled = %v", spilled)
			}
			if err := pool.Close(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestLargeRecordsDoNotWaitInMemory(t *testing.T) {
	pool := NewPool(t.TempDir(), 0)
	w := pool.NewSorter().NewWriter()
	for bucket := range 10 {
		w.Add(bucket, 1, nil, make([]byte, 2*blockBytes))
	}
	if spilled := pool.Spilled(); spilled < 20*blockBytes {
		t.Errorf("only %d bytes were spilled", spilled)
	}
	if err := pool.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestFlushReportsAFailedSpill(t *testing.T) {
	w := NewPool(t.TempDir()+"/absent", 0).NewSorter().NewWriter()
	w.Add(0, 1, []byte("key"), nil)
	if err := w.Flush(); err == nil {
		t.Fatal("a record was lost in silence")
	}
}
