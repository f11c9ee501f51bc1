package curiosity

import (
	"context"
	"maps"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

type edgeKey struct{ from, to string }

func keyOf(key model.Key) edgeKey { return edgeKey{string(key.Src), string(key.Dst)} }

// storedEdge is an edge that the workspace has.
type storedEdge struct {
	edgeKey
	// source and end are the nodes that it joins there: for a grant or a
	// membership, users and teams in place of the nodes that stand for them.
	source, end ref
	// foreign is true if the job has no id for the end. One is made of its UID, so
	// that the edge can be shown and removed.
	foreign bool
}

// newStoredEdge takes an empty to for a foreign end.
func newStoredEdge(from, to string, source, end ref) storedEdge {
	if to == "" {
		return storedEdge{edgeKey{from, "uid:" + end.UID}, source, end, true}
	}
	return storedEdge{edgeKey{from, to}, source, end, false}
}

func (t *Target) visitEdges(ctx context.Context, e *edgeType, sources []*node, visit target.Visit) error {
	edges, err := t.listEdges(ctx, e, sources)
	if err != nil {
		return err
	}
	// Others may have made parallel edges.
	seen := map[edgeKey]bool{}
	for _, edge := range edges {
		if seen[edge.edgeKey] {
			continue
		}
		seen[edge.edgeKey] = true
		if err := visit(model.Key{Src: model.ID(edge.from), Dst: model.ID(edge.to)}, model.Row{}); err != nil {
			return err
		}
	}
	return nil
}

func (t *Target) listEdges(ctx context.Context, e *edgeType, sources []*node) ([]storedEdge, error) {
	switch e.relation {
	case grant:
		return t.listGrants(ctx, sources)
	case membership:
		return t.listMemberships(ctx, sources)
	default:
		return t.listPlainEdges(ctx, e, sources)
	}
}

func (t *Target) listPlainEdges(ctx context.Context, e *edgeType, sources []*node) (edges []storedEdge, err error) {
	// An edge gives its end's UID, and only another query gives the key.
	ids, unnamed := map[ref]string{}, map[string][]ref{}
	for _, source := range sources {
		for _, end := range source.ends(e.Name) {
			if _, met := ids[end]; !met {
				ids[end], unnamed[end.Type] = "", append(unnamed[end.Type], end)
			}
		}
	}
	for _, of := range e.to {
		ends, err := t.readEach(ctx, of, emit(keyField), unnamed[of.Name])
		if err != nil {
			return nil, err
		}
		for _, end := range ends {
			ids[end.ref()] = end.id
		}
	}
	for _, source := range sources {
		for _, end := range source.ends(e.Name) {
			// An end that is gone may come back under its key, so it is not foreign.
			if gone := ids[end] == "" && slices.Contains(e.to, t.nodes[end.Type]); !gone {
				edges = append(edges, newStoredEdge(source.id, ids[end], source.of.ref(source.id), end))
			}
		}
	}
	return edges, nil
}

// listGrants takes a restricted node that anybody can see for one with a grant to
// everybody, which no record gives and so is revoked.
func (t *Target) listGrants(ctx context.Context, sources []*node) (edges []storedEdge, err error) {
	nobody, err := t.findNobody(ctx)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		owners := slices.DeleteFunc(source.owners(), func(owner ref) bool { return owner == nobody || owner == everybody })
		if source.of.public < 0 && source.exposed() {
			owners = append(owners, everybody)
		}
		for _, owner := range owners {
			id, err := t.idOf(ctx, owner)
			if err != nil {
				return nil, err
			}
			edges = append(edges, newStoredEdge(source.id, id, source.of.ref(source.id), owner))
		}
	}
	return edges, nil
}

func (t *Target) listMemberships(ctx context.Context, sources []*node) (edges []storedEdge, err error) {
	for _, source := range sources {
		grantee, direction := source.grantee(), memberOf.forward
		if grantee.UID == "" {
			continue
		}
		if grantee.Type == teamType {
			direction = memberOf.reverse
		}
		ends, err := t.client.nodes(ctx, emit(), startAt(grantee), out(direction))
		if err != nil {
			return nil, err
		}
		for _, end := range ends {
			// Teams within teams, and the built-in ones, are not the job's to change.
			if end.Type == grantee.Type || end.UID == everybodyUID || end.UID == privateUID {
				continue
			}
			id, err := t.idOf(ctx, end.ref())
			if err != nil {
				return nil, err
			}
			edges = append(edges, newStoredEdge(source.id, id, grantee, end.ref()))
		}
	}
	return edges, nil
}

func (t *Target) planLinks(ctx context.Context, c *commits, e *edgeType, changes []target.Change) error {
	sources, err := t.lookUpEnds(ctx, e.from, changes, target.Out)
	if err != nil {
		return err
	}
	ends, err := t.lookUpEnds(ctx, e.to, changes, target.In)
	if err != nil {
		return err
	}
	for _, change := range changes {
		key := keyOf(change.Key)
		source, end := sources[key.from], ends[key.to]
		switch {
		case source == nil || end == nil && e.relation != childEdge:
			return badRowf("one of its ends is not in the workspace")
		case e.relation == childEdge:
			if end == nil {
				c.addShell(e.to[0].ref(key.to), key.from)
			}
			if err := t.secure(ctx, c, e.to[0], key.to, end); err != nil {
				return err
			}
			c.change = append(c.change, e.operations(link, source.of.ref(key.from), e.to[0].ref(key.to))...)
		case e.relation == plainEdge:
			c.change = append(c.change, e.operations(link, source.of.ref(key.from), end.of.ref(key.to))...)
		case end.note.Grantee == "":
			return unnamed(end)
		case e.relation == grant:
			c.change = append(c.change, e.operations(link, source.of.ref(key.from), end.grantee())...)
		case source.note.Grantee == "":
			return unnamed(source)
		default:
			c.change = append(c.change, e.operations(link, source.grantee(), end.grantee())...)
		}
	}
	return nil
}

func unnamed(n *node) error {
	return badRowf("%s %s has no %s, by which to find it in Curiosity; load that tag from a source, or give its stubs that prop", n.of.Name, n.id, n.of.nameProp)
}

// planUnlinks removes edges as they are stored, so it names no node that is gone.
func (t *Target) planUnlinks(ctx context.Context, c *commits, e *edgeType, changes []target.Change) error {
	sources, err := t.lookUpEnds(ctx, e.from, changes, target.Out)
	if err != nil {
		return err
	}
	// If the node that stood for a grantee is lost, its edges now look foreign.
	unwanted, lostGrantee := map[edgeKey]bool{}, map[string]bool{}
	for _, change := range changes {
		key := keyOf(change.Key)
		if unwanted[key] = true; e.relation == grant || e.relation == membership {
			known, err := t.granteeOf(ctx, key.to)
			if err != nil {
				return err
			}
			lostGrantee[key.from] = lostGrantee[key.from] || known == ref{}
		}
	}
	if e.relation == grant {
		for id, source := range sources {
			if err := t.secure(ctx, c, source.of, id, source); err != nil {
				return err
			}
		}
	}
	edges, err := t.listEdges(ctx, e, slices.Collect(maps.Values(sources)))
	for _, edge := range edges {
		if unwanted[edge.edgeKey] || edge.foreign && lostGrantee[edge.from] {
			c.change = append(c.change, e.operations(unlink, edge.source, edge.end)...)
		}
	}
	return err
}

// operations links or unlinks two nodes of the workspace.
func (e *edgeType) operations(a action, from, to ref) []operation {
	switch e.relation {
	case grant:
		return ownedBy.operations(a, from, to)
	case membership:
		if from.Type == teamType {
			from, to = to, from
		}
		if a == link {
			return memberOf.operations(a, from, to)
		}
		// An admin of a team has its access too.
		return append(memberOf.operations(a, from, to), adminOf.operations(a, from, to)...)
	default:
		return []operation{{Node: from, To: to, Edge: e.Name, Action: a}}
	}
}
