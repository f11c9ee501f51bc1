package curiosity

import (
	"context"
	"strings"
	"sync"

	"github.com/idemgraph/idemgraph/internal/model"
)

// nobodyName is the team with no members that owns every restricted node.
const nobodyName = "idemgraph-nobody"

// directory knows which user or team each account and team of the job stands for.
// Ids are hashes and owners are UIDs, so the link is kept in the notes of the job's
// own nodes.
type directory struct {
	mu sync.Mutex
	// grantees and ids are nil until they are first needed.
	grantees map[string]ref
	ids      map[ref]string

	nobody ref
	// created is true if nobody is from its creation, and not just a look-up.
	created bool
}

func (n *node) grantee() ref { return ref{Type: n.of.standsFor, UID: n.note.Grantee} }

// withDirectory calls use with the directory loaded and locked.
func (t *Target) withDirectory(ctx context.Context, use func(*directory)) error {
	d := &t.directory
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.grantees == nil {
		grantees, ids := map[string]ref{}, map[ref]string{}
		for _, of := range t.nodes {
			if of.standsFor == "" {
				continue
			}
			if err := t.scan(ctx, of, func(page []*node) error {
				for _, n := range page {
					if n.note.Grantee != "" {
						grantees[n.id], ids[n.grantee()] = n.grantee(), n.id
					}
				}
				return nil
			}); err != nil {
				return err
			}
		}
		d.grantees, d.ids = grantees, ids
	}
	use(d)
	return nil
}

// idOf is empty for a user or team that the job does not know.
func (t *Target) idOf(ctx context.Context, grantee ref) (id string, err error) {
	err = t.withDirectory(ctx, func(d *directory) { id = d.ids[grantee] })
	return id, err
}

// granteeOf is the zero ref for an id that stands for no user or team.
func (t *Target) granteeOf(ctx context.Context, id string) (grantee ref, err error) {
	err = t.withDirectory(ctx, func(d *directory) { grantee = d.grantees[id] })
	return grantee, err
}

// enrol returns the user or team that a row stands for, which it makes if need be.
// A row with no name stands for none.
func (t *Target) enrol(ctx context.Context, of *nodeType, id string, values []model.Value) (ref, error) {
	prop := func(name string) string {
		if i := of.Column(name); i >= 0 {
			return string(values[i].Text)
		}
		return ""
	}
	name := strings.TrimSpace(prop(of.nameProp))
	switch {
	case name == "":
		// Its grants must stay within reach, to be revoked.
		return t.granteeOf(ctx, id)
	case strings.EqualFold(name, nobodyName):
		return ref{}, badRowf("the name %s is taken by the team that keeps restricted nodes hidden", nobodyName)
	}
	grantee, err := t.findOrCreate(ctx, ref{Type: of.standsFor, Key: name}, prop)
	if err != nil {
		return ref{}, err
	}
	var clash error
	if err := t.withDirectory(ctx, func(d *directory) {
		if before, known := d.grantees[id]; known && before != grantee {
			clash = badRowf("%q is not the user or team that it stood for, who would keep its grants; key the tag by %s", name, of.nameProp)
		} else if other, known := d.ids[grantee]; known && other != id {
			clash = badRowf("%q is the same user or team in Curiosity as %s %s", name, of.Name, other)
		} else {
			d.grantees[id], d.ids[grantee] = grantee, id
		}
	}); err != nil {
		return ref{}, err
	}
	return grantee, clash
}

// findOrCreate prefers to find a grantee of whom only the name is known, because
// creating one that exists overwrites its details.
func (t *Target) findOrCreate(ctx context.Context, named ref, prop func(string) string) (ref, error) {
	switch {
	case named.Type == userType && prop("email") != "":
		return t.client.createUser(ctx, named.Key, prop("email"), prop("first_name"), prop("last_name"))
	case named.Type == teamType && prop("description") != "":
		return t.client.createTeam(ctx, named.Key, prop("description"))
	}
	found, err := t.find(ctx, named)
	switch {
	case err != nil || found.UID != "":
		return found, err
	case named.Type == teamType:
		return t.client.createTeam(ctx, named.Key, "")
	default:
		return ref{}, badRowf("Curiosity has no user %q, and a new one needs an address: create the user there, or load the tag with the prop email", named.Key)
	}
}

// find returns the zero ref if there is no such node.
func (t *Target) find(ctx context.Context, named ref) (ref, error) {
	nodes, err := t.client.nodes(ctx, emit(), startAt(named))
	if len(nodes) == 0 {
		return ref{}, err
	}
	return nodes[0].ref(), err
}

// findNobody serves reads, which create nothing.
func (t *Target) findNobody(ctx context.Context) (nobody ref, err error) {
	d := &t.directory
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.nobody.UID == "" {
		d.nobody, err = t.find(ctx, ref{Type: teamType, Key: nobodyName})
	}
	return d.nobody, err
}

func (t *Target) createNobody(ctx context.Context) (nobody ref, err error) {
	d := &t.directory
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.created {
		d.nobody, err = t.client.createTeam(ctx, nobodyName, "Keeps restricted nodes hidden. Do not delete it or add members.")
		d.created = err == nil
	}
	return d.nobody, err
}
