package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
)

const label = "thing"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// push adds a layer with the entries, by id, and returns its outcome.
func push(t testing.TB, l *Ledger, entries map[string]Entry) *Outcome {
	t.Helper()
	if l.Labels[label] == nil {
		l.Restart(label, "")
	}
	ids := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Compare(PlaceOf(model.ID(a)).Order(), PlaceOf(model.ID(b)).Order())
	})
	var buckets [Buckets][]string
	for _, id := range ids {
		bucket := PlaceOf(model.ID(id)).Bucket()
		buckets[bucket] = append(buckets[bucket], id)
	}
	delta := l.NewDelta()
	w := delta.NewWriter()
	for bucket, ids := range buckets {
		for _, id := range ids {
			entry := entries[id]
			w.Add(model.AppendKey(nil, model.Key{Src: model.ID(id)}), &entry)
		}
		w.EndRun(label, bucket, 0)
	}
	outcome, err := l.Push(delta)
	check(t, err)
	return outcome
}

// contents returns what a saved ledger says, leaving out absent keys.
func contents(dir string) (map[string]Entry, error) {
	l := New(dir)
	defer l.Close()
	if err := errors.Join(l.Load(), l.Verify()); err != nil {
		return nil, err
	}
	entries := map[string]Entry{}
	var c Cursor
	for bucket := range Buckets {
		for c.Open(l, label, bucket); c.Head != nil; c.Next() {
			if c.Head.Entry != (Entry{}) {
				entries[string(model.DecodeKey(c.Head.Key).Src)] = c.Head.Entry
			}
		}
	}
	return entries, c.Err()
}

func wantContents(t *testing.T, dir string, want map[string]Entry) {
	t.Helper()
	got, err := contents(dir)
	check(t, err)
	if !maps.Equal(got, want) {
		t.Fatalf("got %+v\nwant %+v", got, want)
	}
}

func TestLaterLayersWinThroughCompaction(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	l, want := New(dir), map[string]Entry{}
	defer l.Close()
	for range 40 {
		changes := map[string]Entry{}
		for range 1 + random.IntN(1<<random.IntN(10)) {
			id := fmt.Sprint(random.IntN(500))
			changes[id] = Entry{State: Present, Print: random.Uint64(), Check: random.Uint64N(2)}
			if want[id] = changes[id]; random.IntN(3) == 0 {
				changes[id] = Entry{}
				delete(want, id)
			}
		}
		push(t, l, changes)
		_, err := l.Compact(0)
		check(t, errors.Join(err, l.Save()))
		wantContents(t, dir, want)
		if files, _ := filepath.Glob(filepath.Join(dir, "*"+layerSuffix)); len(files) != len(l.Layers) || len(files) > 8 {
			t.Fatalf("%d layers in %d files", len(l.Layers), len(files))
		}
	}
}

func TestASmallIncrementLeavesALargeLayerAlone(t *testing.T) {
	l, large := New(t.TempDir()), map[string]Entry{}
	defer l.Close()
	for i := range 10_000 {
		large[fmt.Sprint(i)] = Entry{State: Present, Print: 7}
	}
	push(t, l, large)
	base := l.Layers[0]
	for i := range 50 {
		push(t, l, map[string]Entry{fmt.Sprint(i): {State: Present, Print: 8}})
		_, err := l.Compact(0)
		check(t, err)
	}
	if l.Layers[0] != base {
		t.Error("the large layer was rewritten")
	}
}

func TestAnOutcomeSettlesPlannedEntries(t *testing.T) {
	dir := t.TempDir()
	l := New(dir)
	defer l.Close()
	outcome := push(t, l, map[string]Entry{
		"done":               {State: Present, Print: 5, Op: 1, WasAbsent: true},
		"not done":           {State: Present, Print: 5, Op: 2, WasAbsent: true},
		"done at second try": {State: Present, Print: 5, Op: 3},
		"over a late write":  {State: Present, Print: 5, Op: 4, Late: 6, Until: 90},
		"deleted before one": {State: Absent, Op: 5, Late: 6, Until: 90},
	})
	for _, op := range []uint64{1, 3, 4, 5} {
		outcome.Done.Add(op)
	}
	outcome.Shaky.Add(3)
	l.Abandon(100)
	check(t, l.Save())
	wantContents(t, dir, map[string]Entry{
		"done":               {State: Present, Print: 5},
		"not done":           {State: Doubt, Print: 5, WasAbsent: true, Late: 5, Until: 100},
		"done at second try": {State: Present, Print: 5, Late: 5, Until: 100},
		"over a late write":  {State: Doubt, Print: 5, Late: 6, Until: 90},
		"deleted before one": {State: Doubt, WasAbsent: true, Unwanted: true, Late: 6, Until: 90},
	})
}

// FuzzDamageIsNoticed changes one of a ledger's files, which must then read as
// it did or not at all.
func FuzzDamageIsNoticed(f *testing.F) {
	want := map[string]Entry{"a": {State: Present, Print: 1, Check: 2}, "b": {State: Doubt, Late: 3, Until: 4}}
	dir := f.TempDir()
	l := New(dir)
	push(f, l, want)
	check(f, l.Save())
	l.Close()
	paths := []string{filepath.Join(dir, manifestName), l.layerPath(0)}
	for at := uint(0); at < 300; at += 7 {
		f.Add(at%2 == 0, at, []byte{0x55}, at%3 == 0)
	}
	f.Fuzz(func(t *testing.T, inManifest bool, at uint, flips []byte, cut bool) {
		path := paths[1]
		if inManifest {
			path = paths[0]
		}
		sound, err := os.ReadFile(path)
		check(t, err)
		defer func() { check(t, os.WriteFile(path, sound, 0o600)) }()
		damaged := slices.Clone(sound)
		at %= uint(len(damaged))
		for i, flip := range flips {
			damaged[(int(at)+i)%len(damaged)] ^= flip
		}
		if cut {
			damaged = damaged[:at]
		}
		check(t, os.WriteFile(path, damaged, 0o600))
		got, err := contents(dir)
		if intact := bytes.Equal(damaged, sound); intact && !maps.Equal(got, want) || !intact && !errors.Is(err, ErrDamaged) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func FuzzEntriesReadBack(f *testing.F) {
	f.Add([]byte("key"), uint8(0xff), uint64(1), uint64(2), uint32(3), uint64(4))
	f.Fuzz(func(t *testing.T, key []byte, flags uint8, sum, late uint64, until uint32, op uint64) {
		want := Entry{State: State(flags % 3), WasAbsent: flags&4 != 0, Unwanted: flags&8 != 0, Twice: flags&16 != 0, Check: late >> flags, Print: sum, Op: op}
		if until != 0 {
			want.Until, want.Late = int64(until), late
		}
		var writer, reader neighbour
		var got Entry
		block := writer.append(nil, []byte("keen"), &Entry{Op: sum})
		block = writer.append(block, key, &want)
		rest := reader.decode(reader.decode(append(block, "rest"...), &got), &got)
		if got != want || !bytes.Equal(reader.key, key) || string(rest) != "rest" {
			t.Errorf("got %+v, %q, %q; want %+v", got, reader.key, rest, want)
		}
	})
}
