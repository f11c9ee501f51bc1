package mapping

import (
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/job"
)

// twinOf spells a vertex mapping, so that the same one can be known in another
// source. Their records then compete as duplicates, and what they own has one
// owner at a time.
func (c *compiler) twinOf(v job.Vertex) string {
	v.Where = ""
	return c.spell(v)
}

// checkOwners refuses two mappings that would each undo the other's work.
func (c *compiler) checkOwners() {
	for i, later := range c.all {
		for _, earlier := range c.all[:i] {
			conflict := conflictOf(earlier, later)
			if conflict == "" {
				conflict = conflictOf(later, earlier)
			}
			if conflict != "" {
				c.refuse(later.line, "this mapping and the one at %s %s", earlier.Place, conflict)
				return
			}
		}
	}
}

// conflictOf says how b gets in the way of what a owns, or returns "".
func conflictOf(a, b *plan) string {
	twins := a.Source != b.Source && a.twin != "" && a.twin == b.twin
	switch {
	case a.Role == Child && !b.Label.Edge && a.Namespace == b.Namespace && !twins:
		return fmt.Sprintf("share the namespace %q, but a child's ids are its parent's alone: give the child its own `namespace:`", a.Namespace)
	case a.Label != b.Label:
		return ""
	case a.mirrorsLabel() && b.mirrorsLabel() && a.Source != b.Source:
		return fmt.Sprintf("would both own all of %s as mirrors, and delete each other's rows: read both files in one source, with a glob", a.Label.Name)
	case a.mirrorsLabel() && (b.holder != nil || b.Mirror == MirrorFrom && a.Source != b.Source):
		return fmt.Sprintf("would both own rows of %s, since a mirror owns its whole label: give one of them another %s", a.Label.Name, kindOfLabel(a.Label.Edge))
	case (a.Role == ChildEdge) != (b.Role == ChildEdge):
		return fmt.Sprintf("both write %s, but an edge type that joins children to their parents can do nothing else: give one of them another type", a.Label.Name)
	case !a.Label.Edge || twins || !a.ownsOutEdges() || a.actsWith(b):
		return ""
	}
	for _, namespace := range a.fromNamespaces() {
		if slices.Contains(b.fromNamespaces(), namespace) {
			return fmt.Sprintf("both write %s edges from the namespace %q, but those can have only one owner: move them into one mapping, or give one of them another type", a.Label.Name, namespace)
		}
	}
	return ""
}

func (p *plan) mirrorsLabel() bool { return p.holder == nil && p.Mirror == MirrorAll }

func (p *plan) ownsOutEdges() bool { return p.holder != nil || p.Mirror == MirrorFrom }

// actsWith reports whether two rules add to one set of out-edges: as parts of
// one record, or of one mirror.
func (p *plan) actsWith(other *plan) bool {
	if p.holder == nil {
		return other.holder == nil && p.Source == other.Source && other.Mirror != NoMirror
	}
	return p.holder == other.holder && p.Role == other.Role
}

// fromNamespaces are those that an edge can leave. Grants leave children too.
func (p *plan) fromNamespaces() []string {
	if p.Role == Grant {
		return p.holder.namespacesBelow()
	}
	return []string{p.Namespace}
}

func (p *plan) namespacesBelow() []string {
	namespaces := []string{p.Namespace}
	for _, child := range p.children {
		namespaces = append(namespaces, child.namespacesBelow()...)
	}
	return namespaces
}
