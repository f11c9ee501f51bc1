package extsort

import (
	"bytes"
	"errors"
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
					size = 3 * pool.blockBytes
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
		w.Add(bucket, 1, nil, make([]byte, 2*pool.blockBytes))
	}
	if spilled := pool.Spilled(); spilled < int64(20*pool.blockBytes) {
		t.Errorf("only %d bytes were spilled", spilled)
	}
	if err := pool.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestFlushReportsAFailedSpill(t *testing.T) {
	w := NewPool(t.TempDir()+"/absent", 0).NewSorter().NewWriter()
	for range 1000 {
		w.Add(0, 1, []byte("key"), nil)
	}
	if err := w.Flush(); err == nil {
		t.Fatal("a record was lost in silence")
	}
}

func TestEqualOrdersAreSortedByKey(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 3))
	sorter := NewPool(t.TempDir(), 64<<20).NewSorter()
	w := sorter.NewWriter()
	var want []Record
	for range 20_000 {
		// Keys that are prefixes of others, or differ only in trailing zeros.
		r := Record{Order: random.Uint64N(3), Key: make([]byte, random.IntN(30))}
		for i := range r.Key {
			r.Key[i] = byte(random.IntN(12) / 11)
		}
		want = append(want, r)
		w.Add(0, r.Order, r.Key, nil)
	}
	slices.SortFunc(want, func(a, b Record) int { return a.compare(&b) })
	var got []Record
	err := errors.Join(w.Flush(), sorter.Each(func(r *Record) error {
		got = append(got, Record{Order: r.Order, Key: bytes.Clone(r.Key)})
		return nil
	}))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the records differ from those sorted in memory (error: %v)", err)
	}
}

func TestTapeReadsBackAnyStretch(t *testing.T) {
	for _, budget := range []int64{0, 40 << 10, 64 << 20} {
		random := rand.New(rand.NewPCG(4, 5))
		pool := NewPool(t.TempDir(), budget)
		tape := pool.NewTape()
		var want []byte
		for i := range 100 {
			data := bytes.Repeat(fmt.Append(nil, i, " "), random.IntN(1<<(i%14)))
			if want = append(want, data...); tape.Append(data) != nil || tape.Size() != int64(len(want)) {
				t.Fatalf("budget %d: append %d failed", budget, i)
			}
		}
		for range 200 {
			start := random.IntN(len(want))
			size := random.IntN(len(want) - start + 1)
			if got, err := tape.Read(nil, int64(start), size); err != nil || !bytes.Equal(got, want[start:start+size]) {
				t.Fatalf("budget %d: %d bytes at %d differ (error: %v)", budget, size, start, err)
			}
		}
		if tape.Release(); pool.held != 0 || pool.Close() != nil {
			t.Errorf("budget %d: %d bytes are still held", budget, pool.held)
		}
	}
}

func TestFlushedSortersStayWithinTheBudget(t *testing.T) {
	const budget = 2 << 20
	pool := NewPool(t.TempDir(), budget)
	for range 10 {
		w := pool.NewSorter().NewWriter()
		for i := range 20 * Buckets {
			w.Add(i%Buckets, 0, nil, make([]byte, 100))
		}
		if err := w.Flush(); err != nil || pool.held > budget {
			t.Fatalf("%d bytes are held, with the error %v", pool.held, err)
		}
	}
	if err := pool.Close(); err != nil {
		t.Fatal(err)
	}
}
