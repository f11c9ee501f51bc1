package reconcile

import (
	"slices"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// label is a program's label with what its rules add up to.
type label struct {
	*mapping.Label
	Standing
	// readable is the part of the label that the target has already.
	readable *model.Label
	// unsetRow says nothing about any column.
	unsetRow model.Row
	rules    []*rule
	// owners are the rules whose vertices own edges of this label.
	owners []*rule
	// mirror is the rule that mirrors it from the top of a source, if any.
	mirror *rule
	// depths has the depth of each pass that the label takes part in.
	depths []int
	// facts is how many the records give at their top.
	facts int64

	// consults is true if a change depends on the stored row.
	consults bool
	// pieced is true if its rules set different columns, so that records with
	// different fingerprints may leave the same row.
	pieced bool
	// versioned is true if some rule has `latest`.
	versioned bool
	// stubbed is true if ends make stubs of it.
	stubbed bool
	// tracked is true if later passes ask what became of its vertices.
	tracked bool
	// listed is true if every row of it has a stored item.
	listed bool
	// lacking is true once the run has met a vertex of it that will not be there,
	// and lost if one is deleted along with its edges.
	lacking, lost bool
	// departed has the Strays that are still gone.
	departed map[string]bool
}

// rule is a program's rule with what follows from it.
type rule struct {
	*mapping.Rule
	label *label
	// class is the same for the rules whose records compete for a key. Records of
	// different classes merge.
	class int
	// owned has a rule for each edge type that the rule's vertices own.
	owned []*mapping.Rule
	// whole is true if the rule's rows leave no column to keep.
	whole bool
	// adds is true if some prop has `merge: add`.
	adds bool
}

func (r *Run) describe() {
	for _, l := range r.Program.Labels {
		if l.Written && !l.Edge {
			r.tags++
		}
		readable := l.Label
		readable.Columns = l.Columns[:l.StoredColumns]
		r.labels = append(r.labels, &label{Label: l, readable: &readable, unsetRow: make(model.Row, len(l.Columns)), consults: l.Public >= 0})
	}
	r.rules = make([]rule, len(r.Program.Rules))
	for i, m := range r.Program.Rules {
		l := r.labels[m.Label.Index]
		r.rules[i] = rule{
			Rule: m, label: l, class: i, owned: ownedRules(m),
			whole: len(m.Columns) == len(l.Columns) || m.Write == mapping.Replace,
			adds:  slices.ContainsFunc(m.Merges, func(m mapping.Merge) bool { return m.Op == mapping.MergeAdd }),
		}
		r.describeRule(&r.rules[i])
	}
}

func (r *Run) describeRule(rule *rule) {
	l := rule.label
	if i := slices.IndexFunc(l.rules, rule.competesWith); i >= 0 {
		rule.class = l.rules[i].class
	}
	l.rules = append(l.rules, rule)
	l.pieced = l.pieced || !slices.Equal(rule.Columns, l.rules[0].Columns)
	l.versioned = l.versioned || len(rule.Latest) > 0
	l.consults = l.consults || l.versioned || rule.conditional() || rule.Write == mapping.Create || rule.Write == mapping.Update
	if rule.Top() && rule.Mirror == mapping.MirrorAll {
		l.mirror = rule
	}
	if depth := rule.passDepth(); !slices.Contains(l.depths, depth) {
		l.depths = append(l.depths, depth)
	}
	r.depth = max(r.depth, rule.Depth)

	for _, owned := range rule.owned {
		r.labels[owned.Label.Index].owners = append(r.labels[owned.Label.Index].owners, rule)
		l.tracked = true
	}
	l.tracked = l.tracked || rule.Role == mapping.Child
	for side := range 2 {
		for _, tag := range rule.endTags(side) {
			end := r.labels[tag.Index]
			end.tracked = true
			end.stubbed = end.stubbed || rule.Dangling == mapping.StubDangling && !rule.end(side).By
		}
	}
}

func ownedRules(m *mapping.Rule) (owned []*mapping.Rule) {
	all := slices.Concat(m.Grants, m.Links)
	for _, child := range m.Children {
		all = append(all, child.Owning)
	}
	for _, edge := range all {
		if !slices.ContainsFunc(owned, func(seen *mapping.Rule) bool { return seen.Label == edge.Label }) {
			owned = append(owned, edge)
		}
	}
	return owned
}

func (r *rule) competesWith(other *rule) bool {
	sameLabel := func(a, b *mapping.Rule) bool { return a.Label == b.Label }
	return slices.Equal(r.Columns, other.Columns) && slices.Equal(r.Latest, other.Latest) &&
		slices.Equal(r.Merges, other.Merges) && r.Write == other.Write && slices.EqualFunc(r.owned, other.owned, sameLabel)
}

// conditional reports whether the rule's rows must be changed in one step with
// reading them.
func (r *rule) conditional() bool { return len(r.Merges) > 0 || r.When != nil }

func (r *rule) passDepth() int {
	if r.Role == mapping.Child || r.Role == mapping.ChildEdge {
		return r.Depth
	}
	return 0
}

// end returns From for side 0 and To for side 1.
func (r *rule) end(side int) *mapping.End {
	if side == 0 {
		return r.From
	}
	return r.To
}

// endTags returns the tags of an end that has to be checked. An owner and a
// child need no check.
func (r *rule) endTags(side int) []*mapping.Label {
	if r.Role == mapping.Edge || side == 1 && (r.Role == mapping.Link || r.Role == mapping.Grant) {
		return r.end(side).Tags
	}
	return nil
}

func (l *label) stand(s Standing) {
	l.Standing = s
	l.Empty = l.Empty || !l.Exists
	l.listed = l.Empty || l.Sweep && !l.Complete
	l.consults = l.consults || len(l.Watch) > 0
	if !l.Exists {
		l.Halves = CheckNone
	}
}

// sweeps reports whether the pass at that depth is the one to sweep the label:
// the last, when all that is accounted for is known.
func (l *label) sweeps(depth int) bool { return l.Sweep && depth == l.lastDepth() }

func (l *label) lastDepth() int {
	if len(l.depths) == 0 || l.Edge && slices.Contains(l.depths, 0) {
		return 0
	}
	return slices.Max(l.depths)
}

// owned reports whether the job ever deletes the label's rows of its own accord.
func (l *label) owned() bool {
	return l.Sweep || slices.ContainsFunc(l.rules, func(r *rule) bool { return !r.Top() || r.Mirror != mapping.NoMirror || r.Deletes })
}

// known reports whether all the label's rows are at hand without asking the graph.
func (l *label) known() bool { return l.listed || l.Complete }

func (l *label) stream(depth int) stream {
	if l.Edge {
		return edgeStream(depth)
	}
	return vertexStream(depth)
}

// endsAtAny reports whether the label's edges may end at a tag that is so.
func (r *Run) endsAtAny(l *label, is func(tag *label) bool) bool {
	return l.Edge && slices.ContainsFunc(r.labels, func(tag *label) bool { return is(tag) && (l.endsAt(0, tag) || l.endsAt(1, tag)) })
}

// mayEndAtStubs reports whether the run may make stubs at the label's ends.
func (r *Run) mayEndAtStubs(l *label) bool {
	return r.endsAtAny(l, func(tag *label) bool { return tag.stubbed })
}

// needsEnds reports whether the rule's edges ask for their ends without making them.
func (r *rule) needsEnds() bool {
	return r.Dangling == mapping.RejectDangling || r.Dangling == mapping.CountDangling
}

// onlyGrants reports whether all the job's edges of this label give access.
func (l *label) onlyGrants() bool {
	return !slices.ContainsFunc(l.rules, func(r *rule) bool { return r.Role != mapping.Grant })
}

// mayDangle reports whether some rule writes the label's edges without their ends.
func (l *label) mayDangle() bool {
	return slices.ContainsFunc(l.rules, func(r *rule) bool {
		return r.Dangling == mapping.AllowDangling || r.Dangling == mapping.CountDangling
	})
}

// endsAt reports whether the job's edges of this label have the tag on that side.
func (l *label) endsAt(side int, tag *label) bool {
	return slices.ContainsFunc(l.rules, func(r *rule) bool { return slices.Contains(r.endTags(side), tag.Label) })
}

// losesEnds reports whether a vertex is deleted at which the label's edges may end.
func (r *Run) losesEnds(l *label) bool {
	return r.endsAtAny(l, func(tag *label) bool { return tag.lost })
}
