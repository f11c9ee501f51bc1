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
		s.refusedVertex[string(key.Src)] = b.notes[0].flags&newFlag != 0
	}
	s.dropped = true
	if s.refusals++; s.refusals > max(maxRefusals, s.Sent+s.stagedRows) {
		return fmt.Errorf("the target refuses most rows, last in %s: %w", b.Label.Name, cause)
	}
	return nil
}

// dropLoose takes out of a batch what a refused vertex owns, and the edges that need
// one which was new.
func (s *sender) dropLoose(b *batch, step Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.refusedVertex) == 0 {
		return
	}
	kept := 0
	for i, change := range b.Changes {
		n, reason := b.notes[i], ""
		noSource, ownerRefused := s.refusedVertex[string(change.Key.Src)]
		switch {
		case n.flags&ownedFlag != 0 && ownerRefused:
			if step == PutOwningEdges {
				s.refusedVertex[string(change.Key.Dst)] = true
			}
		case n.flags&strictFlag != 0 && (noSource || s.refusedVertex[string(change.Key.Dst)]):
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
