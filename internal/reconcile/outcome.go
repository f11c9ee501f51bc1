package reconcile

import (
	"cmp"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
)

// Outcome is what a reconciliation found.
type Outcome struct {
	// Labels has a tally for each of the program's labels.
	Labels   []Tally
	Examples []report.Example
	// Collision describes one of the Collisions.
	Collision  string
	Collisions int64
	// Unlisted is why a mirror could not be listed. Only its revocations may be sent.
	Unlisted error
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
	// Strays are the deleted vertices that a later run may have to look at again.
	Strays []model.ID
	// Withheld are the rows made private that their records could not make public again.
	Withheld []model.ID
	// Retry is true if the same input may give another change later.
	Retry bool

	lacking, lost bool
	shown         [changeKinds]int
}

func (t *Tally) add(other *Tally) {
	t.Add(other.Elements)
	for _, pair := range [...][2]*int64{
		{&t.Read, &other.Read}, {&t.Rejected, &other.Rejected}, {&t.Duplicates, &other.Duplicates},
		{&t.Revoked, &other.Revoked}, {&t.Ignored, &other.Ignored}, {&t.Conflicts, &other.Conflicts},
		{&t.Dangling, &other.Dangling}, {&t.Slow, &other.Slow}, {&t.Halves, &other.Halves},
		{&t.Existing, &other.Existing}, {&t.Swept, &other.Swept}, {&t.Held, &other.Held},
		{&t.Named, &other.Named}, {&t.Matched, &other.Matched}, {&t.Blanked, &other.Blanked},
	} {
		*pair[0] += *pair[1]
	}
	t.Strays, t.Withheld = append(t.Strays, other.Strays...), append(t.Withheld, other.Withheld...)
	t.Retry = t.Retry || other.Retry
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
