package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
)

// checkClaims works out what the job does with each label, and refuses it if
// that clashes with another job or with how the job made its ids before.
func (r *run) checkClaims() error {
	m := &r.marks
	m.claims, m.rekeyed = r.claims(), map[string]bool{}
	for _, l := range r.program.Labels {
		claim := m.claims[l.Name]
		if claim == nil {
			continue
		}
		if claim.Mirror && len(claim.Owns) > 0 {
			return model.Refusef("%s is mirrored as a whole and also owned by records: give one of the two mappings another type", l.Name)
		}
		if err := r.checkRecipes(l, claim); err != nil {
			return err
		}
		for _, other := range m.others {
			if theirs := other.Labels[l.Name]; theirs != nil && l.Exists && (claim.Clashes(theirs) || m.rekeyed[l.Name] && len(theirs.Writes) > 0) {
				return model.Refusef("job %q and job %q both write %s, and one would delete the other's rows: make them one job, or give each its own label; "+
					"if %q is no longer run, delete the row with id %s from %s",
					r.Job.Name, other.Name, l.Name, other.Name, r.program.Space.FormatID(other.ID), model.MarkerTag)
			}
		}
	}
	for name, earlier := range m.own.Labels {
		if m.claims[name] == nil {
			m.claims[name] = &marker.Claim{Recipes: earlier.Recipes, Rekeying: earlier.Rekeying, Tombstones: earlier.Tombstones}
		}
		claim := m.claims[name]
		claim.Inherited, claim.Public = earlier.Inherited, cmp.Or(claim.Public, earlier.Public)
		if l := r.label(name); l == nil || !hasRecords(l) {
			claim.Access = earlier.Access
		}
	}
	return nil
}

func (r *run) claims() map[string]*marker.Claim {
	claims := map[string]*marker.Claim{}
	claim := func(l *mapping.Label) *marker.Claim {
		if claims[l.Name] == nil {
			claims[l.Name] = new(marker.Claim)
		}
		return claims[l.Name]
	}
	for _, rule := range r.program.Rules {
		c := claim(rule.Label)
		c.Recipes, c.Writes = append(c.Recipes, rule.Recipe), union(c.Writes, rule.Namespace)
		c.Tombstones = c.Tombstones || buries(rule)
		if l := rule.Label; l.Public >= 0 {
			c.Public = l.Columns[l.Public].Name
		}
		if rule.Role == mapping.Vertex {
			c.Access = union(c.Access, coverage(rule)...)
		}
		switch top := rule.Top(); {
		case top && rule.Mirror == mapping.MirrorAll:
			c.Mirror = true
		case !top || rule.Mirror == mapping.MirrorFrom:
			c.Owns = union(c.Owns, rule.Namespace)
		}
	}
	for _, rule := range r.program.Rules {
		for _, end := range []*mapping.End{rule.From, rule.To} {
			if rule.Dangling != mapping.StubDangling || end == nil || end.By || end == rule.From && rule.Role != mapping.Edge {
				continue
			}
			c := claim(end.Tags[0])
			if c.Writes = union(c.Writes, end.Namespace); len(end.Tags[0].Rules) == 0 {
				c.Stubs = union(c.Stubs, fmt.Sprintf("stubs by %v in namespace %q", r.Job.VID, end.Namespace))
			}
		}
	}
	return claims
}

// hasRecords reports whether a tag's vertices are records, and not only children or stubs.
func hasRecords(l *mapping.Label) bool {
	return slices.ContainsFunc(l.Rules, func(rule *mapping.Rule) bool { return rule.Role == mapping.Vertex })
}

// placeOf returns where the job first maps a label.
func (r *run) placeOf(l *mapping.Label) string {
	if len(l.Rules) > 0 {
		return l.Rules[0].Place
	}
	return r.Job.Place(0)
}

// union returns the sorted set of the given texts.
func union(set []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(set, more))))
}

// replaces reports whether one recipe has lost a mapping and another has gained
// one. Adding or dropping a source leaves the other sources' ids as they are.
func replaces(now, before []string) bool {
	gains := map[string]int{}
	for _, recipe := range now {
		gains[recipe]++
	}
	for _, recipe := range before {
		gains[recipe]--
	}
	changes := append(slices.Collect(maps.Values(gains)), 0)
	return slices.Min(changes) < 0 && slices.Max(changes) > 0
}

func (r *run) checkRecipes(l *mapping.Label, claim *marker.Claim) error {
	earlier := r.marks.own.Labels[l.Name]
	if earlier == nil {
		return nil
	}
	claim.Tombstones, claim.Files = claim.Tombstones || earlier.Tombstones, earlier.Files
	changed := replaces(claim.Recipes, earlier.Recipes) || replaces(claim.Stubs, earlier.Stubs)
	switch {
	case !l.Exists || !changed && !earlier.Rekeying:
		if len(claim.Recipes) == 0 {
			claim.Recipes = earlier.Recipes
		}
	case r.Rekey:
		r.marks.rekeyed[l.Name], claim.Rekeying = true, true
		if earlier.Tombstones {
			r.warn("the tombstones of " + l.Name + " belong to its old ids: a backfill can bring back what was deleted before this --rekey")
		}
	case r.Adopt:
	case earlier.Rekeying:
		return model.Refusef("an earlier --rekey of %s did not finish, so old and new ids may both be in the graph: run with --rekey again", l.Name)
	default:
		return model.Refusef("%s: the job changes how the ids of %s are made, which would double the graph: it was %s, and is now %s; "+
			"--rekey writes the new ids and deletes the old, and --adopt accepts the change if the ids stay the same",
			r.placeOf(l), l.Name, strings.Join(union(earlier.Recipes, earlier.Stubs...), " and "), strings.Join(union(claim.Recipes, claim.Stubs...), " and "))
	}
	return nil
}

// shared reports whether another job writes the label.
func (r *run) shared(l *mapping.Label) bool {
	return slices.ContainsFunc(r.marks.others, func(other *marker.Job) bool {
		return other.Labels[l.Name] != nil && len(other.Labels[l.Name].Writes) > 0
	})
}

// firstRun reports whether the job has never written the label.
func (r *run) firstRun(l *mapping.Label) bool {
	earlier := r.marks.own.Labels[l.Name]
	return earlier == nil || len(earlier.Recipes) == 0
}

// firstSweep reports whether a mirror's deletes would be the first to reach rows
// that the job may not have written.
func (r *run) firstSweep(l *mapping.Label) bool {
	return r.firstRun(l) || r.marks.own.Labels[l.Name].Inherited
}

// noteInherited keeps the guard of a first run for the day that a label with other
// writers' rows is mirrored.
func (r *run) noteInherited(l *mapping.Label) {
	s := &r.standing[l.Index]
	swept := s.Sweep && r.outcome.Labels[l.Index].Held == 0
	r.marks.claims[l.Name].Inherited = !swept && (r.shared(l) || s.FirstSweep && !s.Empty)
}
