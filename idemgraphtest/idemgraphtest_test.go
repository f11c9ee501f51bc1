package idemgraphtest

import (
	"crypto/md5"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph"
)

type note struct {
	Key  string `graph:"key,key"`
	Text string `graph:"text"`
}

var sample = []string{"1 ash", "2 birch", "3 cedar"}

// keyedBy is a connector whose keys come from an item and its position.
func keyedBy(key func(i int, item string) string, opts *idemgraph.SourceOptions) func([]string) idemgraph.Job {
	return func(items []string) idemgraph.Job {
		notes := func(yield func(note, error) bool) {
			for i, item := range items {
				if !yield(note{key(i, item), item}, nil) {
					return
				}
			}
		}
		return idemgraph.Job{Name: "notes", Sources: []idemgraph.Source{idemgraph.Vertices("Note", notes, opts)}}
	}
}

var modes = map[string]*idemgraph.SourceOptions{"upsert": nil, "mirror": {Mirror: true}, "if absent": {IfAbsent: true}}

func TestStableKeysPass(t *testing.T) {
	for name, opts := range modes {
		// The source's own serial numbers look just like a counter.
		t.Run(name, func(t *testing.T) {
			Check(t, sample, keyedBy(func(_ int, item string) string { return item[:1] }, opts))
		})
	}
}

func TestUnstableKeysFail(t *testing.T) {
	var calls int
	clock := func(layout string) func(int, string) string {
		return func(_ int, item string) string {
			return fmt.Sprintf("%x", md5.Sum([]byte(item+time.Now().Format(layout))))
		}
	}
	for name, c := range map[string]struct {
		key   func(int, string) string
		blame string
	}{
		"random":             {func(int, string) string { return rand.Text() }, "a random number"},
		"clock":              {clock(time.RFC3339Nano), "the clock"},
		"year":               {clock("2006"), "the clock"},
		"running counter":    {func(int, string) string { calls++; return strconv.Itoa(calls) }, "a counter"},
		"restarting counter": {func(i int, _ string) string { return strconv.Itoa(i) }, "a counter"},
	} {
		for mode, opts := range modes {
			t.Run(name+"/"+mode, func(t *testing.T) {
				checkFailure(t, check(t, sample, keyedBy(c.key, opts)), c.blame, `+ {"tag":"Note",`, `"text":"3 cedar"`)
			})
		}
	}
}

func TestCounterOverSortedRecordsFails(t *testing.T) {
	counted := keyedBy(func(i int, _ string) string { return strconv.Itoa(i) }, nil)
	err := check(t, sample, func(items []string) idemgraph.Job {
		slices.Sort(items)
		return counted(items)
	})
	id := idemgraph.ID("Note", "0")
	checkFailure(t, err, "less one item",
		`- {"tag":"Note","vid":"`+id+`","props":{"key":"0","text":"1 ash"}}`,
		`+ {"tag":"Note","vid":"`+id+`","props":{"key":"0","text":"2 birch"}}`)
}

func TestSamplesThatProveNothingFail(t *testing.T) {
	same := keyedBy(func(_ int, item string) string { return item }, nil)
	checkFailure(t, check(t, sample[:1], same), "at least two items")
	checkFailure(t, check(t, sample, func([]string) idemgraph.Job { return same(nil) }), "made nothing")
	checkFailure(t, check(t, []string{"a", " "}, same), "rejected", "Note:2")
}

func checkFailure(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the failure should mention %s, but is: %v", part, err)
		}
	}
}
