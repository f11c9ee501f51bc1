package reconcile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/value"
)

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
		e.Place, e.Detail = w.Book.Place(s.best().at), w.name(s.key, s.best().item)
		if !w.label.Edge {
			e.Detail = "key " + e.Detail
		}
	}
	if kind == revoked && !w.label.Edge {
		e.Detail = "no longer public"
	} else if kind == updated && s.seen {
		replace := slices.ContainsFunc(s.parts, func(p part) bool { return p.rule.Write == mapping.Replace })
		e.Detail += w.label.describeChange(s.stored, s.row, replace)
	}
	w.addExample(w.label, kind, s.key, e)
}

func (w *worker) showHalf(l *label, key model.Key, detail string) {
	if w.tallies[l.Index].shown[halved] < examplesEach {
		w.addExample(l, halved, key, report.Example{Detail: detail})
	}
}

func (l *label) describeChange(stored, row model.Row, replace bool) string {
	var text strings.Builder
	for i, c := range l.Columns {
		have, want := stored.At(i), row.At(i)
		if want.Form == model.Unset && replace {
			want = c.Omitted()
		}
		if want.Form != model.Unset && !want.Equal(have) {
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
	if !w.rules[it.rule].Top() {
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
