package simulation

import (
	"crypto/md5"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
)

// A vertex is named by its tag, which is also its namespace, and its key.
type vertex struct{ tag, key string }

// An element is a vertex's row, which has only from, or an edge.
type element struct {
	label    string
	from, to vertex
	rank     int64
}

func (v vertex) row() element { return element{label: v.tag, from: v} }

func (e element) isEdge() bool { return e.to != vertex{} }

func (e element) String() string {
	if !e.isEdge() {
		return e.label + " " + e.from.key
	}
	return fmt.Sprintf("%s %s->%s%s", e.label, e.from.key, e.to.key, either(e.rank == 0, "", fmt.Sprint("@", e.rank)))
}

// owner is the document to which e belongs, if any.
func (e element) owner() (doc vertex, owned bool) {
	key, _, _ := strings.Cut(e.from.key, "#")
	return vertex{"Doc", key}, e.from.tag == "Part" || e.from.tag == "Note" || e.from.tag == "Doc" && e.isEdge()
}

// props leaves out nulls, and a public that is false. It is never changed once stored.
type props map[string]int

func (p props) String() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		words = append(words, name+"="+strconv.Itoa(p[name]))
	}
	return "{" + strings.Join(words, " ") + "}"
}

func (p props) with(name string, value int) props {
	changed := props{name: value}
	for other, v := range p {
		if other != name {
			changed[other] = v
		}
	}
	return changed
}

func (p props) withPublic(public bool) props {
	changed := p.with("public", 1)
	if !public {
		delete(changed, "public")
	}
	return changed
}

type graph map[element]props

// A world is one state in which the graph may be.
type world struct {
	graph graph
	// tombstones holds the version at which an element was deleted.
	tombstones map[element]int
}

func newWorld() world { return world{graph{}, map[element]int{}} }

func (w world) clone() world { return world{maps.Clone(w.graph), maps.Clone(w.tombstones)} }

// withRows returns w with one label as it is in another world.
func (w world) withRows(label string, other world) world {
	w = w.clone()
	maps.DeleteFunc(w.graph, func(e element, _ props) bool { return e.label == label })
	for e, row := range other.graph {
		if e.label == label {
			w.graph[e] = row
		}
	}
	return w
}

// withProp returns w with one prop of its rows as it is in another world, if set there.
func (w world) withProp(name string, other world) world {
	w = w.clone()
	for e, row := range w.graph {
		if value, set := other.graph[e][name]; set {
			w.graph[e] = row.with(name, value)
		}
	}
	return w
}

// withTombstones returns w with another world's tombstones. A row that has a new one
// is as good as deleted.
func (w world) withTombstones(other world) world {
	w = w.clone()
	for e, version := range other.tombstones {
		if earlier, had := w.tombstones[e]; !had || earlier != version {
			w.tombstones[e] = version
			delete(w.graph, e)
		}
	}
	return w
}

// private returns w with no row of the given tags public.
func (w world) private(tags ...string) world {
	w = w.clone()
	for e, row := range w.graph {
		if slices.Contains(tags, e.label) {
			w.graph[e] = row.withPublic(false)
		}
	}
	return w
}

func (g graph) equal(other graph) bool { return maps.EqualFunc(g, other, maps.Equal) }

// at spells what g holds for e.
func (g graph) at(e element) string {
	if p, ok := g[e]; ok {
		return p.String()
	}
	return "absent"
}

func distinct(worlds []world) (kept []world) {
	for _, w := range worlds {
		if !slices.ContainsFunc(kept, func(k world) bool { return k.graph.equal(w.graph) && maps.Equal(k.tombstones, w.tombstones) }) {
			kept = append(kept, w)
		}
	}
	return kept
}

func fnv64(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

func md5Hex(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }

func (j *jobSpec) id(v vertex) model.ID {
	text := v.tag + ":" + v.key
	switch {
	case j.VID == "hash128":
		return model.ID(md5Hex(text))
	case j.VID == "key" && j.IntIDs:
		n, _ := strconv.ParseInt(v.key, 10, 64)
		return model.AppendIntID(nil, n)
	case j.VID == "key":
		return model.ID(v.key)
	case j.IntIDs:
		return model.AppendIntID(nil, int64(fnv64(text)))
	}
	return fmt.Appendf(nil, "%016x", fnv64(text))
}
