package curiosity

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// pageNodes is how many nodes one query asks for.
const pageNodes = 256

// noteFormat is the version of a note.
const noteFormat = 1

// note is what a node's fields cannot say. It is JSON in noteField.
type note struct {
	Format int `json:"format"`
	// Shell marks a node that was made to hold an owner or an edge, and has no row yet.
	Shell bool `json:"shell,omitzero"`
	// Given names the props that are not null.
	Given []string `json:"given,omitzero"`
	// Parent is the id of the node that a child belongs to.
	Parent string `json:"parent,omitzero"`
	// Grantee is the UID of the user or team that the node stands for.
	Grantee string `json:"grantee,omitzero"`
}

func (n note) field() json.RawMessage {
	n.Format = noteFormat
	text, _ := json.Marshal(n) // it always encodes
	return quoted(text)
}

// node is a stored node of one of the job's tags.
type node struct {
	emitted
	of *nodeType
	id string
	// note has no Format if somebody else made the node.
	note note
}

// filled reports whether the node is a row. It may be nil.
func (n *node) filled() bool { return n != nil && !n.note.Shell }

// exposed reports whether everybody can see the node.
func (n *node) exposed() bool {
	owners := n.owners()
	return len(owners) == 0 || slices.Contains(owners, everybody)
}

func (n *node) owners() []ref {
	return slices.DeleteFunc(n.ends(ownedBy.forward), func(owner ref) bool { return owner.UID == privateUID })
}

// values returns a value for each column.
func (n *node) values() []model.Value {
	values := make([]model.Value, len(n.of.Columns))
	for i, column := range n.of.Columns {
		switch {
		case i == n.of.public:
			values[i] = model.BoolValue(n.exposed())
		case n.note.Format == 0 || slices.Contains(n.note.Given, column.Name):
			values[i] = decodeValue(column.Type.Kind, n.Content[column.Name])
		default:
			values[i] = model.NullValue()
		}
	}
	return values
}

// read returns the nodes of one type that a query leads to.
func (t *Target) read(ctx context.Context, of *nodeType, emit step, steps ...step) ([]*node, error) {
	found, err := t.client.nodes(ctx, emit, steps...)
	if err != nil {
		return nil, err
	}
	nodes := make([]*node, len(found))
	for i := range found {
		n := &node{emitted: found[i], of: of}
		if n.id = string(decodeValue(model.String, n.Content[keyField]).Text); n.id == "" {
			return nil, model.Refusef("Curiosity returned a %s without its field %s: either that is not the name of the type's key, "+
				"or this workspace does not return fields to a query, and cannot be a target", of.Name, keyField)
		}
		// A note that cannot be read is none.
		_ = json.Unmarshal(decodeValue(model.String, n.Content[noteField]).Text, &n.note)
		if n.note.Format > noteFormat {
			return nil, model.Refusef("%s %s was written by a newer idemgraph: upgrade this one", of.Name, n.id)
		}
		nodes[i] = n
	}
	return nodes, nil
}

// readEach returns those of some nodes that exist.
func (t *Target) readEach(ctx context.Context, of *nodeType, emit step, refs []ref) (nodes []*node, err error) {
	for refs := range slices.Chunk(refs, pageNodes) {
		page, err := t.read(ctx, of, emit, startAt(refs...))
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, page...)
	}
	return nodes, nil
}

// lookUp returns the nodes that have one of the types and one of the ids.
func (t *Target) lookUp(ctx context.Context, types []*nodeType, ids []string) (nodes []*node, err error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for _, of := range types {
		refs := make([]ref, len(ids))
		for i, id := range ids {
			refs[i] = of.ref(id)
		}
		found, err := t.readEach(ctx, of, emitWithEdges(of.fieldNames()...), refs)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, found...)
	}
	return nodes, nil
}

// lookUpEnds is lookUp, by id, for one side of some changes.
func (t *Target) lookUpEnds(ctx context.Context, types []*nodeType, changes []target.Change, side target.Side) (map[string]*node, error) {
	ids := make([]string, len(changes))
	for i, change := range changes {
		if ids[i] = string(change.Key.Src); side == target.In {
			ids[i] = string(change.Key.Dst)
		}
	}
	nodes, err := t.lookUp(ctx, types, ids)
	byID := map[string]*node{}
	for _, n := range nodes {
		byID[n.id] = n
	}
	return byID, err
}

// scan visits all the nodes of a type, a page at a time. Pages are not known to keep
// their order, so it makes sure at the end that it missed none.
func (t *Target) scan(ctx context.Context, of *nodeType, visit func(page []*node) error) error {
	total, err := t.client.count(ctx, of.Name)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for offset := 0; offset < total; offset += pageNodes {
		page, err := t.read(ctx, of, emitWithEdges(of.fieldNames()...), startAtType(of.Name), skip(offset), take(pageNodes))
		if err != nil {
			return err
		}
		for _, n := range page {
			seen[n.UID] = true
		}
		if err := visit(page); err != nil {
			return err
		}
	}
	if len(seen) != total {
		return &target.Error{Class: target.Transient, Err: fmt.Errorf("listing %s gave %d of its %d nodes", of.Name, len(seen), total)}
	}
	return nil
}
