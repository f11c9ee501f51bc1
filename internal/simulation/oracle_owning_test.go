package simulation

import (
	"maps"
	"slices"
	"strconv"
)

const grantType = "VISIBLE_TO"

type grants struct {
	to     []vertex
	public bool
}

func (s *sourceSpec) grants(r record) (g grants) {
	for _, key := range either(s.Users, keysOf("Account", r.Users), nil) {
		g.to = append(g.to, vertex{"Account", key})
	}
	for _, key := range either(s.Teams, keysOf("Team", r.Teams), nil) {
		g.to = append(g.to, vertex{"Team", key})
	}
	g.public = s.Public && r.Public
	return g
}

// commonGrants returns what all the versions give.
func (o *oracle) commonGrants(s *sourceSpec, versions []record) grants {
	common := s.grants(record{Users: []int{0, 1, 2}, Teams: []int{0, 1, 2}, Public: true})
	for _, r := range versions {
		g := s.grants(r)
		switch {
		case r.Malformed && !o.harsh:
			continue
		case r.Malformed, s.Public && r.BadAccess, s.deletes(r) && o.harsh:
			return grants{}
		}
		common.to = slices.DeleteFunc(common.to, func(v vertex) bool { return !slices.Contains(g.to, v) })
		common.public = common.public && g.public
	}
	return common
}

// revoke leaves a document and its children no more than the allowed grants.
func (o *oracle) revoke(source int, doc element, allowed grants) {
	if source == docs {
		o.revokeFrom(func(e element) bool { owner, owned := e.owner(); return e == doc || owned && owner == doc.from }, allowed)
	}
}

// revokeFromDropped takes all grants from the children that r no longer has.
func (o *oracle) revokeFromDropped(doc vertex, r record) {
	wanted := &oracle{job: o.job, world: newWorld(), given: map[element]givenEdge{}}
	wanted.expand(doc, r, grants{})
	o.revokeFrom(func(e element) bool {
		owner, owned := e.owner()
		return owned && owner == doc && e.from != doc && wanted.graph[e.from.row()] == nil
	}, grants{})
}

func (o *oracle) revokeFrom(chosen func(element) bool, allowed grants) {
	for e, row := range o.graph {
		switch {
		case !chosen(e):
		case e.label == grantType && !slices.Contains(allowed.to, e.to):
			delete(o.graph, e)
		case !allowed.public:
			o.graph[e] = row.withPublic(false)
		}
	}
}

func (o *oracle) disown(doc vertex) {
	maps.DeleteFunc(o.graph, func(e element, _ props) bool { owner, owned := e.owner(); return owned && owner == doc })
}

// expand adds all that a document owns.
func (o *oracle) expand(doc vertex, r record, allowed grants) {
	s := &o.job.Sources[docs]
	grant := func(from vertex) {
		for _, to := range allowed.to {
			name, _ := strconv.Atoi(to.key)
			o.graph[to.row()], o.graph[element{label: grantType, from: from, to: to}] = props{"name": name}, props{}
		}
	}
	link := func(label string, from vertex, keys []int, by bool) {
		for _, key := range keysOf("Person", keys) {
			o.given[element{label: label, from: from, to: vertex{"Person", key}}] = givenEdge{props: props{}, dangling: s.Dangling, by: by}
		}
	}
	child := func(label string, parent vertex, tag, suffix string, body int) vertex {
		v := vertex{tag, parent.key + "#" + suffix}
		o.graph[v.row()], o.graph[element{label: label, from: parent, to: v}] = props{"body": body}.withPublic(allowed.public), props{}
		grant(v)
		return v
	}

	grant(doc)
	link("LINK", doc, either(s.Links, r.Links, nil), s.By)
	repeats := map[int]int{}
	for i, p := range either(s.Children, r.Parts, nil) {
		suffix := strconv.Itoa(i)
		if s.ByContent {
			suffix = md5Hex(strconv.Itoa(p.Body)) + either(repeats[p.Body] > 0, "#"+strconv.Itoa(repeats[p.Body]), "")
			repeats[p.Body]++
		}
		v := child("HAS_PART", doc, "Part", suffix, p.Body)
		link("CITES", v, either(s.ChildLinks, p.Links, nil), false)
		for n, body := range either(s.Nested, p.Notes, nil) {
			child("HAS_NOTE", v, "Note", strconv.Itoa(n), body)
		}
	}
}
