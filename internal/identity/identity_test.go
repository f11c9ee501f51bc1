package identity_test

import (
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
)

var (
	text8 = model.Space{IDBytes: 8}
	ints  = model.Space{IntIDs: true}
)

func TestIDs(t *testing.T) {
	for _, c := range []struct {
		scheme               job.VID
		space                model.Space
		namespace, key, want string
	}{
		// The published vectors of FNV-1a and of RFC 1321.
		{job.VIDHash, text8, "", "", "cbf29ce484222325"},
		{job.VIDHash, text8, "", "a", "af63dc4c8601ec8c"},
		{job.VIDHash, text8, "", "foobar", "85944171f73967e8"},
		{job.VIDHash, ints, "", "foobar", "-8821353812377114648"},
		{job.VIDHash128, text8, "", "abc", "900150983cd24fb0d6963f7d28e17f72"},
		{job.VIDHash128, text8, "", "message digest", "f96b697d7cb7938d525a2f31aaf161d0"},

		{job.VIDHash128, text8, "Person", "42", "f321caf8ee028383093e2d79c3be6e5c"},
		{job.VIDKey, text8, "Person", "abcdefgh", "abcdefgh"},
		{job.VIDKey, text8, "", "ééééé", "!10 bytes"},
		{job.VIDKey, text8, "", "a\x00", "!NUL"},
		{job.VIDKey, ints, "", "-010", "-10"},
		{job.VIDKey, ints, "", "x", "!integer"},
	} {
		id, err := identity.NewNamespace(c.namespace, c.scheme, c.space).AppendID([]byte("kept"), []byte(c.key))
		if cause, fails := strings.CutPrefix(c.want, "!"); fails {
			if err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%+v: got the error %v", c, err)
			}
		} else if err != nil || string(id[:4]) != "kept" || c.space.FormatID(id[4:]) != c.want {
			t.Errorf("%+v: got %q, %v", c, id, err)
		}
	}
}

func TestHashIsFNVOfNamespaceAndKey(t *testing.T) {
	people := identity.NewNamespace("Pérson", "", text8)
	for n := range 2000 {
		h := fnv.New64a()
		_, _ = fmt.Fprint(h, "Pérson:", n)
		if id, _ := people.AppendID(nil, fmt.Append(nil, n)); string(id) != fmt.Sprintf("%016x", h.Sum64()) {
			t.Fatalf("%d: got %s, want %016x", n, id, h.Sum64())
		}
	}
}

func TestCheckTellsNamespacesApart(t *testing.T) {
	check := func(namespace, key string) uint64 {
		return identity.NewNamespace(namespace, job.VIDHash, text8).Check([]byte(key))
	}
	// All have the id of "A:1", or would under `vid: key`.
	if a := check("A", "1"); a == check("", "A:1") || a == check("B", "1") {
		t.Error("two keys have one check")
	}
}

func TestRankDropsTheSignBit(t *testing.T) {
	if rank, _ := identity.Rank([]byte("foobar")); rank != 0x05944171f73967e8 {
		t.Errorf("got %x", rank)
	}
}

// The values are those of std::hash<std::string> in libstdc++.
func TestMurmur(t *testing.T) {
	for text, want := range map[string]int64{
		"": 6142509188972423790, "x": -5174332529364052081, "12345678": -8332907654791504731, "Tim Duncan": 5662213458193308137,
	} {
		if got := int64(identity.Murmur([]byte(text))); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestSpaceFor(t *testing.T) {
	existing := func(space model.Space) model.Schema {
		return model.Schema{Exists: true, Space: space, Labels: []*model.Label{{Name: "T"}}}
	}
	for _, c := range []struct {
		scheme  job.VID
		vidType string
		stored  model.Schema
		want    string
	}{
		{"", "", model.Schema{}, "16"},
		{job.VIDHash128, "", model.Schema{}, "32"},
		{job.VIDKey, "", model.Schema{}, "64"},
		{job.VIDKey, "FIXED_STRING(8)", existing(model.Space{}), "8"},
		{job.VIDKey, "FIXED_STRING(8)", existing(model.Space{IDBytes: 20}), "20"},
		{job.VIDHash, "INT64", model.Schema{}, "int"},
		{job.VIDHash, "INT64", existing(model.Space{}), "16"},
		{job.VIDHash, "", existing(ints), "int"},
		{job.VIDHash, "", existing(text8), "refused"},
		{job.VIDHash128, "int64", model.Schema{}, "refused"},
		{job.VIDHash, "string", model.Schema{}, "refused"},
	} {
		space, err := identity.SpaceFor(&job.Job{VID: c.scheme, Space: job.Space{VIDType: c.vidType}}, &c.stored)
		got := fmt.Sprint(space.IDBytes)
		if errors.Is(err, model.ErrRefused) {
			got = "refused"
		} else if space.IntIDs {
			got = "int"
		}
		if got != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}
