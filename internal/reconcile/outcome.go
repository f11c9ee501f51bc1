package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/value"
)

// Outcome is what a reconciliation found.
type Outcome struct {
	// Labels has a tally for each of the program's labels.
	Labels   []Tally
	Examples []report.Example
	// Collision describes one of the Collisions.
	Collision  string
	Collisions int64
}

// Tally counts what was found in one label.
type Tally struct {
	report.Label
	Revoked, Ignored, Conflicts, Dangling, Slow, Halves int64
	// Existing counts the rows that were met in the graph. Swept of them are a
	// mirror's deletes, and Held would have been.
	Existing, Swept, Held int64
	// Named counts the keys that records give, and Matched those that existed.
	Named, Matched int64
	// Blanked counts the rows that lose a watched value.
	Blanked int64
	// Strays are the children that a late request could bring back with no edge
	// to find them by.
	Strays []model.ID
	// Buried is true if tombstones are planned.
	Buried bool
	// Retry is true if the same input may give another change later.
	Retry bool

	lacking, lost bool
	shown         [changeKinds]int
}

func (t *Tally) add(other *Tally) {
	t.Elements.Add(other.Elements)
	for _, pair := range [...][2]*int64{
		{&t.Read, &other.Read}, {&t.Rejected, &other.Rejected}, {&t.Duplicates, &other.Duplicates},
		{&t.Revoked, &other.Revoked}, {&t.Ignored, &other.Ignored}, {&t.Conflicts, &other.Conflicts},
		{&t.Dangling, &other.Dangling}, {&t.Slow, &other.Slow}, {&t.Halves, &other.Halves},
		{&t.Existing, &other.Existing}, {&t.Swept, &other.Swept}, {&t.Held, &other.Held},
		{&t.Named, &other.Named}, {&t.Matched, &other.Matched}, {&t.Blanked, &other.Blanked},
	} {
		*pair[0] += *pair[1]
	}
	t.Strays = append(t.Strays, other.Strays...)
	t.Buried, t.Retry = t.Buried || other.Buried, t.Retry || other.Retry
}

// Facts returns how many facts the collectors have taken for a label.
func (r *Run) Facts(label int) (facts int64) {
	for _, w := range r.workers {
		facts += w.tallies[label].Read
	}
	return facts
}

func (r *Run) sum() *Outcome {
	outcome := &r.outcome
	outcome.Labels = make([]Tally, len(r.labels))
	var examples []example
	for _, w := range r.workers {
		for i := range w.tallies {
			outcome.Labels[i].add(&w.tallies[i])
			outcome.Labels[i].Edge = r.labels[i].Edge
		}
		for source, n := range w.duplicates {
			r.Book.Count(source, report.Records{Duplicates: n})
		}
		examples = append(examples, w.examples...)
	}
	slices.SortStableFunc(examples, func(a, b example) int {
		return cmp.Or(a.label-b.label, int(a.kind-b.kind), a.found-b.found)
	})
	for i, e := range examples {
		if i < examplesEach || examples[i-examplesEach].label != e.label || examples[i-examplesEach].kind != e.kind {
			outcome.Examples = append(outcome.Examples, e.Example)
		}
	}
	return outcome
}

// examplesEach is how many examples a label has of each kind of change.
const examplesEach = 3

type changeKind int8

const (
	created changeKind = iota
	updated
	deleted
	revoked
	halved
	changeKinds
)

var (
	changeNames     = [changeKinds]string{"create", "update", "delete", "revoke", "half edge"}
	differenceNames = [changeKinds]string{"missing", "different", "extra", "extra", "half edge"}
)

type example struct {
	report.Example
	label int
	kind  changeKind
	// found orders examples the same however the buckets were shared out.
	found int
}

func (w *worker) addExample(l *label, kind changeKind, key model.Key, e report.Example) {
	if e.Kind, e.Label, e.Key = changeNames[kind], l.Name, w.Program.Space.FormatKey(key); w.Verify {
		e.Kind = differenceNames[kind]
	}
	w.tallies[l.Index].shown[kind]++
	w.examples = append(w.examples, example{e, l.Index, kind, w.bucket})
}

// show keeps a slot as an example, if it is among the first of its kind.
func (w *worker) show(kind changeKind, s *slot) {
	if w.tally.shown[kind] >= examplesEach {
		return
	}
	var e report.Example
	if len(s.parts) > 0 {
		e.Place, e.Detail = w.Book.Place(s.best().at), "key "+w.name(s.key, s.best().item)
	}
	if kind == revoked && !w.label.Edge {
		e.Detail = "no longer public"
	} else if kind == updated && s.seen {
		e.Detail += w.label.describeChange(s.stored, s.row)
	}
	w.addExample(w.label, kind, s.key, e)
}

func (w *worker) showHalf(l *label, key model.Key, detail string) {
	if w.tallies[l.Index].shown[halved] < examplesEach {
		w.addExample(l, halved, key, report.Example{Detail: detail})
	}
}

func (l *label) describeChange(stored, row model.Row) string {
	var text strings.Builder
	for i, c := range l.Columns {
		if have, want := stored.At(i), row.At(i); want.Form != model.Unset && !want.Equal(have) {
			fmt.Fprintf(&text, "; %s is %s in the graph and %s in the source", c.Name, spell(c.Type, have), spell(c.Type, want))
		}
	}
	return text.String()
}

func spell(t model.Type, v model.Value) string {
	if !v.Given() {
		return "null"
	}
	return quote(value.Append(nil, t, v))
}

// quote makes users' text short and safe to print.
func quote(text []byte) string {
	const most = 80
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(string(text[:most]), "")) + "..."
	}
	return strconv.Quote(string(text))
}

// name spells a key as its record did.
func (w *worker) name(key model.Key, it *item) string {
	if key.Dst == nil {
		name, _ := cutSection(it.extra)
		return w.endName(key.Src, name)
	}
	named := decodeEnds(it.extra)
	if !w.rules[it.rule].top() {
		return "to " + w.endName(key.Dst, named[1].name)
	}
	return w.endName(key.Src, named[0].name) + " -> " + w.endName(key.Dst, named[1].name)
}

func (w *worker) endName(id model.ID, name []byte) string {
	if len(name) == 0 {
		name = []byte(w.Program.Space.FormatID(id))
	}
	return quote(name)
}
