package model

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"math"
	"testing"
)

func FuzzRowsReadBack(f *testing.F) {
	f.Add(int64(math.MinInt64), math.Copysign(0, -1), []byte("a\x00b"), int32(-1))
	f.Add(int64(0), math.NaN(), bytes.Repeat([]byte("é"), 200), int32(math.MaxInt32))
	f.Fuzz(func(t *testing.T, n int64, x float64, text []byte, months int32) {
		want := []Value{IntValue(n), {}, FloatValue(x), TextValue(text), NullValue(), SpanValue(months, n)}
		// One more than was written, which reads as null.
		got := Row(nil).AppendAll(want).Values(nil, len(want)+1)
		for i, v := range append(want, NullValue()) {
			if !got[i].Equal(v) || got[i].Compare(v) != 0 {
				t.Errorf("column %d is %+v, want %+v", i, got[i], v)
			}
		}
	})
}

func FuzzKeysReadBack(f *testing.F) {
	f.Add([]byte("a"), []byte{}, int64(-1), int64(7))
	f.Add(bytes.Repeat([]byte("x"), 300), []byte("b"), int64(math.MinInt64), int64(math.MaxInt64))
	f.Fuzz(func(t *testing.T, src, dst []byte, rank, other int64) {
		vertex := AppendKey(nil, Key{Src: src})
		edge := AppendKey(nil, Key{Src: src, Dst: append(ID{}, dst...), Rank: rank})
		if got := DecodeKey(vertex); !bytes.Equal(got.Src, src) || got.Dst != nil {
			t.Errorf("vertex reads back as %+v", got)
		}
		if got := DecodeKey(edge); !bytes.Equal(got.Src, src) || got.Dst == nil || !bytes.Equal(got.Dst, dst) || got.Rank != rank {
			t.Errorf("edge reads back as %+v", got)
		}
		if !bytes.HasPrefix(edge, vertex) {
			t.Error("an edge does not sort under its source")
		}
		a, b := AppendIntID(nil, rank), AppendIntID(nil, other)
		if a.Int() != rank || bytes.Compare(a, b) != cmp.Compare(rank, other) {
			t.Errorf("the ids of %d and %d are %x and %x", rank, other, a, b)
		}
	})
}

func TestTypesReadBack(t *testing.T) {
	for kind := range KindNames {
		want := Type{Kind: Kind(kind)}
		if want.Kind == FixedString {
			want.Size = 12
		}
		if got, ok := ParseType(want.String()); !ok || got != want {
			t.Errorf("%v reads as %v, %v", want, got, ok)
		}
	}
	for _, name := range []string{"", "text", "fixed_string", "fixed_string(0)", "fixed_string(4", "fixed_string(40000)"} {
		if got, ok := ParseType(name); ok {
			t.Errorf("%q reads as %v", name, got)
		}
	}
}

func TestARefusalKeepsItsCause(t *testing.T) {
	err := Refusef("open: %w", fs.ErrNotExist)
	if !errors.Is(err, ErrRefused) || !errors.Is(err, fs.ErrNotExist) || err.Error() != "open: file does not exist" {
		t.Errorf("got %q", err)
	}
}
