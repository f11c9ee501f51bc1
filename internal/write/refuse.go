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
	if !b.Label.Edge && b.notes[0].flags&newFlag != 0 {
		s.refusedVertex[string(key.Src)] = true
	}
	if s.refusals++; s.refusals > max(maxRefusals, s.Sent+s.stagedRows) {
		return fmt.Errorf("the target refuses most rows, last in %s: %w", b.Label.Name, cause)
	}
	return nil
}

// dropLooseEdges makes rejects of the edges to new vertices that were refused.
func (s *sender) dropLooseEdges(b *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.refusedVertex) == 0 || !b.Label.Edge {
		return
	}
	kept := 0
	for i, change := range b.Changes {
		n := b.notes[i]
		if n.flags&strictFlag != 0 && (s.refusedVertex[string(change.Key.Src)] || s.refusedVertex[string(change.Key.Dst)]) {
			s.refusals++
			s.Refused(b.label, n.flags&newFlag != 0, n.at, account.Dangling, fmt.Sprintf("%s is dangling: the target refused one of its ends", b.Label.Name))
			continue
		}
		b.Changes[kept], b.notes[kept] = change, n
		kept++
	}
	b.Changes, b.notes = b.Changes[:kept], b.notes[:kept]
}
