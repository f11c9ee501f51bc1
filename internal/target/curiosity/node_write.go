package curiosity

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/value"
)

func badRowf(format string, args ...any) error {
	return &target.Error{Class: target.BadRow, Err: fmt.Errorf(format, args...)}
}

func (t *Target) planNodes(ctx context.Context, c *commits, of *nodeType, b *target.Batch) error {
	stored, err := t.lookUpEnds(ctx, []*nodeType{of}, b.Changes, target.Out)
	if err != nil {
		return err
	}
	if b.Mode == target.Delete {
		return t.planDeletes(ctx, c, of, stored)
	}
	for _, change := range b.Changes {
		old := stored[string(change.Key.Src)]
		if old.filled() && (b.Mode == target.Create || !isExpected(old, change.Expect)) || !old.filled() && change.NeedsRow() {
			continue
		}
		if err := t.planNode(ctx, c, of, b.Mode, change, old); err != nil {
			return err
		}
	}
	return nil
}

// planDeletes parts children from their parents first. The engine does that last,
// but it is not known what becomes of an edge to a node that is gone.
func (t *Target) planDeletes(ctx context.Context, c *commits, of *nodeType, nodes map[string]*node) error {
	var parentIDs []string
	var deletes []operation
	doomed := map[ref]bool{}
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		if n := nodes[id]; n.note.Parent != "" {
			parentIDs, doomed[n.ref()] = append(parentIDs, n.note.Parent), true
		}
		deletes = append(deletes, operation{Node: of.ref(id), Action: deleteNode})
	}
	for _, e := range t.edges {
		if e.relation != childEdge || e.to[0] != of {
			continue
		}
		parents, err := t.lookUp(ctx, e.from, parentIDs)
		if err != nil {
			return err
		}
		for _, parent := range parents {
			for _, child := range parent.ends(e.Name) {
				if doomed[child] {
					c.change = append(c.change, e.operations(unlink, parent.of.ref(parent.id), child)...)
				}
			}
		}
	}
	c.change = append(c.change, deletes...)
	return nil
}

func isExpected(n *node, expect model.Row) bool {
	return expect == nil || slices.EqualFunc(expect.Values(nil, len(n.of.Columns)), n.values(), func(want, got model.Value) bool {
		return want.Form == model.Unset || want.Equal(got)
	})
}

// planNode writes one row. old is nil if the node does not exist.
func (t *Target) planNode(ctx context.Context, c *commits, of *nodeType, mode target.Mode, change target.Change, old *node) error {
	id, values := string(change.Key.Src), change.Row.Values(nil, len(of.Columns))
	before := make([]model.Value, len(values))
	if old.filled() {
		before = old.values()
	}
	content, written := fields{}, note{}
	if old != nil {
		written.Parent = old.note.Parent
	}
	for i, column := range of.Columns {
		kept := mode == target.Patch && values[i].Form == model.Unset
		if kept {
			values[i] = before[i]
		}
		if i == of.public {
			continue
		}
		if values[i].Given() {
			written.Given = append(written.Given, column.Name)
		}
		if !kept {
			if err := content.set(column, values[i], before[i]); err != nil {
				return err
			}
		}
	}
	if of.standsFor != "" {
		grantee, err := t.enrol(ctx, of, id, values)
		if err != nil {
			return err
		}
		written.Grantee = grantee.UID
	}
	content[noteField] = written.field()

	write := operation{Node: of.ref(id), Content: content, Action: addOrUpdate}
	if mode == target.Create && old == nil && !of.restricted {
		write.Action = addIfAbsent
	}
	c.change = append(c.change, write)
	if !of.restricted {
		return nil
	}
	if old == nil {
		c.addShell(of.ref(id), "")
	}
	if err := t.secure(ctx, c, of, id, old); err != nil {
		return err
	}
	if of.public >= 0 && values[of.public].Int == 1 {
		c.change = append(c.change, ownedBy.operations(link, of.ref(id), everybody)...)
	} else if old != nil && slices.Contains(old.owners(), everybody) {
		c.hide = append(c.hide, ownedBy.operations(unlink, of.ref(id), everybody)...)
	}
	return nil
}

// set adds a prop. A null cannot be sent, so it can only leave a field unset, or
// empty a text.
func (f fields) set(column model.Column, v, before model.Value) (err error) {
	switch {
	case v.Given():
		f[column.Name], err = encodeValue(column, v)
	case !before.Given():
	case value.IsText(column.Type.Kind):
		f[column.Name] = quoted(nil)
	default:
		err = badRowf("%s would become null, and Curiosity's protocol shows no way to clear a field; give the prop a `default`", column.Name)
	}
	return err
}

// addShell makes an empty node, so that edges can name it before it has content.
func (c *commits) addShell(at ref, parent string) {
	c.hide = append(c.hide, operation{Node: at, Content: fields{noteField: note{Shell: true, Parent: parent}.field()}, Action: addIfAbsent})
}

// secure gives a restricted node the owner that it never loses. stored is nil for a
// new shell.
func (t *Target) secure(ctx context.Context, c *commits, of *nodeType, id string, stored *node) error {
	if !of.restricted {
		return nil
	}
	nobody, err := t.createNobody(ctx)
	if err == nil && (stored == nil || !slices.Contains(stored.owners(), nobody)) {
		c.hide = append(c.hide, ownedBy.operations(link, of.ref(id), nobody)...)
	}
	return err
}
