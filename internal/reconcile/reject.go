package reconcile

import (
	"fmt"
	"strings"

	"github.com/idemgraph/idemgraph/internal/account"
)

// outranked counts an item as a duplicate.
func (w *worker) outranked(it *item) {
	if it.facts == 0 {
		return
	}
	if w.tally.Duplicates++; it.facts == 1 {
		w.duplicates[w.rules[it.rule].Source]++
	} else {
		w.Book.Outranked(it.at, int(it.facts))
	}
}

// reject makes a reject of an item's record.
func (w *worker) reject(it *item, fault account.Fault, reason string) {
	rule := &w.rules[it.rule]
	if !rule.Top() {
		fault |= account.Partial
	}
	w.tallies[rule.label.Index].Rejected++
	w.Book.Reject(it.at, fault, reason)
}

// namedRivals is how many of a record's rivals its reject names.
const namedRivals = 3

func (w *worker) rejectRivals(s *slot, rivals []*item) {
	more := ""
	if unnamed := len(rivals) - 1 - namedRivals; unnamed > 0 {
		more = fmt.Sprintf(" and %d more", unnamed)
	}
	for _, it := range rivals {
		if it.kind != rejected {
			w.rejectRival(s, it, rivals, more)
		}
	}
}

func (w *worker) rejectRival(s *slot, it *item, rivals []*item, more string) {
	var places []string
	for i := 0; i < len(rivals) && len(places) < namedRivals; i++ {
		if rivals[i] != it {
			places = append(places, w.Book.Place(rivals[i].at))
		}
	}
	cures := "settle them with `latest:` or `duplicates: first|last`"
	if w.label.Edge {
		cures = "tell them apart with `key:` or `rank:`, or " + cures
	}
	w.reject(it, 0, fmt.Sprintf("%s %s is also at %s%s, and the records differ: %s", w.label.Name, w.name(s.key, it), strings.Join(places, ", "), more, cures))
}
