package identity

import (
	"bytes"
	"slices"
	"testing"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
)

func TestSiblings(t *testing.T) {
	for _, space := range []model.Space{{IDBytes: 16}, {IntIDs: true}} {
		id := func(key string) model.ID {
			id, err := NewNamespace("Airport", job.VIDHash, space).AppendID(nil, []byte(key))
			if err != nil {
				t.Fatal(err)
			}
			return id
		}
		for keys, want := range map[[2]string]bool{{"LKA", "LKZ"}: true, {"17", "18"}: true, {"17", "17"}: false, {"17", "27"}: false} {
			got := slices.ContainsFunc(Siblings(space, id(keys[0])), func(sibling model.ID) bool { return bytes.Equal(sibling, id(keys[1])) })
			if got != want {
				t.Errorf("in %+v, %q are siblings: %t", space, keys, got)
			}
		}
	}
	if got := Siblings(model.Space{IDBytes: 16}, model.ID("cafe")); got != nil {
		t.Errorf("a key has the siblings %q", got)
	}
}
