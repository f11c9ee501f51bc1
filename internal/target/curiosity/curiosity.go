// Package curiosity is the target for a Curiosity workspace. It was checked against
// the official Python client, whose requests are in testdata, and never against a
// server. A job that needs more than that client shows is refused.
//
// A node with no owner is public there. So each restricted node is owned for good
// by a team with no members, and gets that owner before it gets any content.
package curiosity

import (
	"context"
	"time"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Target is a workspace, as one job uses it.
type Target struct {
	client *client
	*schema
	directory directory
}

// Open checks a job against what the protocol offers, and sends nothing. The job
// stands in for the workspace's schemas, which cannot be read.
func Open(config Config, j *job.Job) (*Target, error) {
	c, err := newClient(config, j.Name)
	if err != nil {
		return nil, err
	}
	s, err := newSchema(j)
	if err != nil {
		return nil, err
	}
	return &Target{client: c, schema: s}, nil
}

// Describe implements target.Target. The user has to create the job's schemas, so
// they are taken to exist.
func (t *Target) Describe(context.Context) (*model.Schema, error) {
	return &model.Schema{Exists: true, Labels: t.labels}, nil
}

// Prepare implements target.Target. It can create nothing.
func (t *Target) Prepare(_ context.Context, _ model.Space, labels []*model.Label) error {
	for _, l := range labels {
		if t.nodes[l.Name] == nil && t.edges[l.Name] == nil {
			return model.Refusef("cannot create %s, since Curiosity's protocol shows no way to create schemas", l.Name)
		}
	}
	return nil
}

// Traits implements target.Target. The official client sends about 100 nodes at a
// time, from one thread.
func (t *Target) Traits(model.Space) target.Traits {
	return target.Traits{
		Partitions: 1,
		Partition:  func(model.ID) int { return 0 },
		BatchRows:  100,
		BatchBytes: 1 << 20,
		Workers:    1,
		LateWindow: 5 * time.Minute,
	}
}

// Write implements target.Target. It reads the nodes first, so Expect, which only
// markers use, is not atomic.
func (t *Target) Write(ctx context.Context, b *target.Batch) error {
	var c commits
	var err error
	switch {
	case !b.Label.Edge:
		err = t.planNodes(ctx, &c, t.nodes[b.Label.Name], b)
	case b.Mode == target.Delete:
		err = t.planUnlinks(ctx, &c, t.edges[b.Label.Name], b.Changes)
	default:
		err = t.planLinks(ctx, &c, t.edges[b.Label.Name], b.Changes)
	}
	if err == nil {
		err = t.client.commit(ctx, c.hide)
	}
	if err == nil {
		err = t.client.commit(ctx, c.change)
	}
	return t.explain(b.Label, err)
}

// commits is one write. A commit is not known to be atomic, or to keep its order,
// so change is sent only once hide has succeeded.
type commits struct {
	// hide is safe in any part: it adds no content, and exposes none.
	hide   []operation
	change []operation
}

// Get implements target.Target.
func (t *Target) Get(ctx context.Context, label *model.Label, keys []model.Key, visit target.Visit) error {
	sources, wanted := make([]string, len(keys)), map[edgeKey]bool{}
	for i, key := range keys {
		sources[i], wanted[keyOf(key)] = string(key.Src), true
	}
	found, err := t.lookUp(ctx, t.sourceTypes(label), sources)
	if err == nil {
		err = t.visitRows(ctx, label, found, func(key model.Key, row model.Row) error {
			if !wanted[keyOf(key)] {
				return nil
			}
			return visit(key, row)
		})
	}
	return t.explain(label, err)
}

// Edges implements target.Target. A query only follows edges forwards, so those
// that arrive take a scan.
func (t *Target) Edges(ctx context.Context, label *model.Label, ids []model.ID, side target.Side, visit target.Visit) error {
	names, wanted := make([]string, len(ids)), map[string]bool{}
	for i, id := range ids {
		names[i], wanted[string(id)] = string(id), true
	}
	if side == target.In {
		return t.Scan(ctx, label, func(key model.Key, row model.Row) error {
			if !wanted[string(key.Dst)] {
				return nil
			}
			return visit(key, row)
		})
	}
	found, err := t.lookUp(ctx, t.sourceTypes(label), names)
	if err == nil {
		err = t.visitRows(ctx, label, found, visit)
	}
	return t.explain(label, err)
}

// Scan implements target.Target.
func (t *Target) Scan(ctx context.Context, label *model.Label, visit target.Visit) error {
	for _, n := range t.sourceTypes(label) {
		if err := t.scan(ctx, n, func(page []*node) error { return t.visitRows(ctx, label, page, visit) }); err != nil {
			return t.explain(label, err)
		}
	}
	return nil
}

// Empty implements target.Target.
func (t *Target) Empty(ctx context.Context, label *model.Label) (bool, error) {
	return target.EmptyByScan(ctx, t, label)
}

// Close implements target.Target.
func (t *Target) Close() error {
	t.client.http.CloseIdleConnections()
	return nil
}

// sourceTypes returns the types of the nodes that hold a label's rows.
func (t *Target) sourceTypes(label *model.Label) []*nodeType {
	if label.Edge {
		return t.edges[label.Name].from
	}
	return []*nodeType{t.nodes[label.Name]}
}

// visitRows visits the rows of a label that some nodes hold: their own, or their edges.
func (t *Target) visitRows(ctx context.Context, label *model.Label, nodes []*node, visit target.Visit) error {
	if label.Edge {
		return t.visitEdges(ctx, t.edges[label.Name], nodes, visit)
	}
	for _, n := range nodes {
		if !n.filled() {
			continue
		}
		if err := visit(model.Key{Src: model.ID(n.id)}, model.Row{}.AppendAll(n.values()[:len(label.Columns)])); err != nil {
			return err
		}
	}
	return nil
}
