package simulation

import (
	"maps"
	"math"
	"slices"
	"strconv"
)

// oracle works out what one run makes of one world, from the documented rules
// alone. It shares no code with the engine.
type oracle struct {
	job *jobSpec
	// harsh chooses, wherever the rules allow two results, the one that keeps less.
	harsh bool
	// stopped is a run that a guard has stopped.
	stopped bool
	// withheld holds the rows that an unfinished run may have made private.
	withheld map[element]bool
	world

	// deleted holds the vertices that this run deletes, and found the people whom
	// `by` can find.
	deleted, found map[vertex]bool
	// given holds the edges that the input gives, until their ends are known.
	given map[element]givenEdge
}

type givenEdge struct {
	props    props
	dangling string
	by       bool
	// kept is an edge that the input names but may not change.
	kept bool
}

// predict returns the world after a run.
func (p *player) predict(before world, in input, stopped, harsh bool) world {
	o := &oracle{
		job: p.spec, harsh: harsh, stopped: stopped, withheld: p.withheld, world: before.clone(),
		deleted: map[vertex]bool{}, found: map[vertex]bool{}, given: map[element]givenEdge{},
	}
	for _, source := range []int{people, docs, extras, knows} {
		if p.spec.Sources[source].On {
			o.load(source, in[source])
		}
	}
	if !stopped {
		o.connect()
	}
	return o.world
}

func (j *jobSpec) elementOf(source int, r record) element {
	s, label := &j.Sources[source], sourceLabels[source]
	if source != knows {
		return vertex{label, keyOf(label, r.Key)}.row()
	}
	e := element{label: label, from: vertex{"Person", keyOf("Person", r.Key)}, to: vertex{s.toTag(), keyOf(s.toTag(), r.To)}}
	if s.Ranked {
		e.rank = int64(fnv64(strconv.Itoa(r.Rank)) & math.MaxInt64)
	}
	return e
}

func (s *sourceSpec) filters(r record) bool { return s.Where && r.Hidden && !r.Malformed }

func (s *sourceSpec) deletes(r record) bool { return s.Delete && r.Deleted }

func (s *sourceSpec) rejects(r record) bool {
	return !s.deletes(r) && (r.BadValue || s.Public && r.BadAccess)
}

func (o *oracle) load(source int, records []record) {
	s := &o.job.Sources[source]
	versions, seen, held := map[element][]record{}, map[vertex]bool{}, false
	for _, r := range records {
		held = held || r.Malformed || r.Keyless && !s.filters(r)
		if e := o.job.elementOf(source, r); !r.Keyless {
			versions[e] = append(versions[e], r)
			seen[e.from] = seen[e.from] || !r.Malformed && (o.harsh || !s.filters(r))
		}
	}
	present := map[element]bool{}
	for e, all := range versions {
		present[e] = o.settle(source, e, all)
	}
	if s.Mirror == "" {
		return
	}
	absent := map[element]bool{}
	for e := range o.graph {
		if doc, owned := e.owner(); owned {
			e = doc.row()
		}
		if e.label == sourceLabels[source] && !present[e] && (s.Mirror == "true" || seen[e.from]) {
			absent[e] = true
		}
	}
	for e := range absent {
		switch {
		case !held && !o.stopped:
			o.remove(e)
		case o.harsh || len(records) > 0 && !slices.ContainsFunc(versions[e], s.filters):
			o.revoke(source, e, grants{})
		}
	}
}

// beats reports whether the version at i wins over the one at j.
func (s *sourceSpec) beats(all []record, i, j int) bool {
	switch {
	case s.Latest && all[i].Version != all[j].Version:
		return all[i].Version > all[j].Version
	case s.Duplicates == "first":
		return i < j
	}
	return i > j
}

func (s *sourceSpec) deletedLater(all []record, version int) bool {
	for i, r := range all {
		if !r.Malformed && !s.filters(r) && s.deletes(r) && s.beats(all, i, version) {
			return true
		}
	}
	return false
}

// content spells what a record says, so that equal records can be told.
func (o *oracle) content(source int, r record) string {
	if s := &o.job.Sources[source]; s.deletes(r) {
		return "delete" + either(s.Latest, strconv.Itoa(r.Version), "")
	}
	return object(o.job.fields(source, r))
}

// settle applies the records of one key, and reports whether the key is present.
func (o *oracle) settle(source int, e element, all []record) bool {
	s := &o.job.Sources[source]
	ruled := s.Latest || s.Duplicates != ""
	winner, conflict := -1, false
	// Every record counts towards a sum, so a bad one takes no other with it.
	summed := s.Add && slices.ContainsFunc(all, func(r record) bool { return !r.Malformed && !s.filters(r) && !s.rejects(r) })
	for i, r := range all {
		if r.Malformed || s.filters(r) || summed && s.rejects(r) {
			continue
		}
		conflict = conflict || !ruled && winner >= 0 && o.content(source, r) != o.content(source, all[winner])
		if winner < 0 || s.beats(all, i, winner) {
			winner = i
		}
	}
	if winner < 0 {
		if o.harsh || slices.ContainsFunc(all, s.filters) {
			o.revoke(source, e, o.commonGrants(s, all))
		}
		return false
	}

	r := all[winner]
	stored, exists := o.graph[e]
	version, versioned := stored["ver"]
	stale := s.Latest && versioned && r.Version < version
	tombstone, buried := o.tombstones[e]
	buried = buried && !versioned && r.Version <= tombstone

	// A version that was not loaded narrows the access of one that it may beat.
	rivals := []record{r}
	for i, other := range all {
		if (other.Malformed || s.filters(other)) && (o.harsh || !ruled || s.beats(all, i, winner)) || s.rejects(other) && s.beats(all, i, winner) {
			rivals = append(rivals, other)
		}
	}
	allowed := o.commonGrants(s, rivals)

	switch {
	case conflict || s.rejects(r):
		if !stale || o.harsh {
			o.revoke(source, e, o.commonGrants(s, all))
		}
		o.found[e.from] = o.found[e.from] || source == people && !o.harsh
		o.keep(s, e, true)
	case stale:
		if o.harsh && len(rivals) > 1 {
			o.revoke(source, e, o.commonGrants(s, all))
		}
		if !s.deletes(r) {
			o.found[e.from] = o.found[e.from] || source == people
			if !o.stopped && s.merges() && (!s.When || stored["val"] != frozen) {
				o.graph[e] = o.merge(source, e, stored, all)
			}
		}
		o.keep(s, e, s.deletes(r))
	case o.stopped:
		o.revoke(source, e, either(s.deletes(r) && o.harsh, grants{}, allowed))
		if o.harsh && source == docs {
			o.revokeFromDropped(e.from, r)
		}
	case s.deletes(r) && s.When && stored["val"] == frozen:
		o.revoke(source, e, either(o.harsh, grants{}, allowed))
	case s.deletes(r):
		o.remove(e)
		if s.Latest && !buried {
			o.tombstones[e] = r.Version
		}
	case buried:
		if o.harsh {
			o.remove(e)
		}
		return false
	default:
		o.found[e.from] = o.found[e.from] || source == people
		row := o.merge(source, e, stored, all).with(valueProp(source), r.Value)
		if s.Latest {
			row = row.with("ver", r.Version)
		}
		if s.Public {
			row = row.withPublic(allowed.public)
		}
		if exists && (s.Write == "create" || s.When && stored["val"] == frozen) {
			o.revoke(source, e, allowed)
			if o.withheld[e] && !o.harsh && maps.Equal(row.withPublic(false), o.graph[e]) {
				o.graph[e] = row
			}
			// Whether a row is equal before or after merging is left open.
			if !maps.Equal(row, o.graph[e]) || o.harsh && s.merges() {
				if o.harsh && source == docs {
					o.revokeFromDropped(e.from, r)
				}
				o.keep(s, e, false)
				return true
			}
		}
		o.put(source, e, row, r, allowed)
	}
	return true
}

// merge folds the sound versions into the stored row's merged props.
func (o *oracle) merge(source int, e element, row props, all []record) props {
	s := &o.job.Sources[source]
	floor, floored := row["ver"]
	if !floored {
		floor, floored = o.tombstones[e]
	}
	counted := map[string]bool{}
	for i, r := range all {
		if r.Malformed || s.filters(r) || s.deletes(r) || s.rejects(r) || s.deletedLater(all, i) {
			continue
		}
		if tombstone, buried := o.tombstones[e]; buried && r.Version <= tombstone {
			continue
		}
		if o.harsh {
			// Versions that differ only in what they own may count as one.
			r = record{Version: r.Version, Value: r.Value, Amount: r.Amount, Public: r.Public}
		}
		if hi, ok := row["hi"]; s.Max && (!ok || r.Amount > hi) {
			row = row.with("hi", r.Amount)
		}
		if lo, ok := row["lo"]; s.Min && (!ok || r.Amount < lo) {
			row = row.with("lo", r.Amount)
		}
		if content := o.content(source, r); s.Add && !counted[content] && (!floored || r.Version > floor) {
			counted[content] = true
			row = row.with("sum", row["sum"]+r.Amount)
		}
	}
	return row
}

// keep notes an edge that the input names without changing it.
func (o *oracle) keep(s *sourceSpec, e element, doubtful bool) {
	if stored, exists := o.graph[e]; exists && e.isEdge() && (!doubtful || !o.harsh) {
		o.given[e] = givenEdge{props: stored, dangling: s.Dangling, kept: true}
	}
}

func (o *oracle) put(source int, e element, row props, r record, allowed grants) {
	if source == knows {
		o.given[e] = givenEdge{props: row, dangling: o.job.Sources[knows].Dangling}
		return
	}
	o.graph[e] = row
	if source == docs {
		o.disown(e.from)
		o.expand(e.from, r, allowed)
	}
}

func (o *oracle) remove(e element) {
	// The edges of a stub, or of a vertex that is not there, may stay or go.
	if !e.isEdge() && (len(o.graph[e]) > 0 || o.harsh) {
		o.deleted[e.from] = true
	}
	delete(o.graph, e)
	if e.label == "Doc" {
		o.disown(e.from)
	}
}

// connect settles the edges, now that the vertices are known.
func (o *oracle) connect() {
	exists := func(v vertex) bool { return o.graph[v.row()] != nil }
	for e, g := range o.given {
		for _, end := range []vertex{e.from, e.to} {
			if g.dangling == "stub" && !exists(end) {
				o.graph[end.row()] = props{}
			}
		}
	}
	// A deleted vertex takes its edges along, unless it stays as a stub.
	gone := func(v vertex) bool { return o.deleted[v] && !exists(v) }
	maps.DeleteFunc(o.graph, func(e element, _ props) bool { return e.isEdge() && (gone(e.from) || gone(e.to)) })
	for e, g := range o.given {
		switch {
		case g.dangling != "" || exists(e.from) && exists(e.to) && (!g.by || o.found[e.to]):
			o.graph[e] = g.props
		case o.harsh:
			delete(o.graph, e)
		}
	}
}
