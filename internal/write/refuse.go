package write

import (
	"fmt"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/target"
)

// maxRefusals ends a run whose target refuses more rows than it takes, since
// each refusal costs several requests.
const maxRefusals = 1000

// refuse makes a reject of the one change in b.
func (s *sender) refuse(b *batch, cause error) error {
	key, at := b.Changes[0].Key, b.notes[0].at
	if at.Chunk == 0 || b.Mode == target.Delete {
		return fmt.Errorf("write %s %s: %w", b.Label.Name, s.Space.FormatKey(key), cause)
	}
	s.Refused(b.label, b.notes[0].flags&newFlag != 0, at, 0, fmt.Sprintf("the target refused this %s: %v", b.Label.Name, cause))

	s.mu.Lock()
	defer s.mu.Unlock()
	if !b.Label.Edge {
		s.refusedRecords[at] = s.refusedRecords[at] || b.notes[0].flags&stubFlag == 0
		s.noteAbsent(b, 0)
	}
	s.dropped = true
	if s.refusals++; s.refusals > max(maxRefusals, s.Sent+s.stagedRows) {
		return fmt.Errorf("the target refuses most rows, last in %s: %w", b.Label.Name, cause)
	}
	return nil
}

// noteAbsent remembers a change that is not written, if it was to make a vertex.
func (s *sender) noteAbsent(b *batch, i int) {
	if !b.Label.Edge && b.notes[i].flags&newFlag != 0 {
		s.absent[string(b.Changes[i].Key.Src)] = true
	}
}

// dropLoose takes out of a batch what the record of a refused vertex owns, and the
// edges that need a vertex which is not made.
func (s *sender) dropLoose(b *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.refusedRecords) == 0 {
		return
	}
	kept := 0
	for i, change := range b.Changes {
		n, reason := b.notes[i], ""
		switch {
		case n.flags&ownedFlag != 0 && s.refusedRecords[n.at]:
			s.noteAbsent(b, i)
		case n.flags&strictFlag != 0 && (s.absent[string(change.Key.Src)] || s.absent[string(change.Key.Dst)]):
			reason = b.Label.Name + " is dangling: the target refused one of its ends"
		default:
			b.Changes[kept], b.notes[kept] = change, n
			kept++
			continue
		}
		s.dropped = true
		s.Refused(b.label, n.flags&newFlag != 0, n.at, account.Dangling, reason)
	}
	b.Changes, b.notes = b.Changes[:kept], b.notes[:kept]
}
