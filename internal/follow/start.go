package follow

import (
	"context"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/stream"
	"github.com/idemgraph/idemgraph/internal/target"
)

// start checks the job and the brokers, loads the other sources or else only the
// schema, and names the groups.
func (r *run) start(ctx context.Context) error {
	graph := target.WithRetry(r.task.Target, target.Retry{Patience: r.task.Patience, Logger: r.log})
	schema, err := graph.Describe(ctx)
	if err != nil {
		return err
	}
	program, err := mapping.Compile(r.task.Job, schema)
	if err != nil {
		return err
	}
	r.mapper = program.NewMapper()
	for _, f := range r.feeds {
		if err := r.check(f, program); err != nil {
			return err
		}
	}
	if err := r.visitBrokers(ctx); err != nil {
		return err
	}
	if err := r.loadOtherSources(ctx); err != nil {
		return err
	}

	var identity string
	for _, f := range r.feeds {
		f.membership.Group = f.topic.Group
		if f.topic.Group == "" {
			if identity == "" {
				if identity, err = r.identity(ctx, graph, program.Space); err != nil {
					return err
				}
			}
			f.membership.Group = "idemgraph-" + r.task.Job.Name + "-" + path.Base(f.topic.Name) + "-" + identity
		}
		r.log.Info("reading a topic", "topic", f.topic.Name, "group", f.membership.Group)
	}
	return nil
}

// visitBrokers has a wrong address or password refused before anything is written.
func (r *run) visitBrokers(ctx context.Context) error {
	var visits errgroup.Group
	for _, f := range r.feeds {
		visits.Go(func() error {
			visitor, err := f.topic.Join(ctx, stream.Membership{Visiting: true})
			if err != nil {
				return f.topic.Explain(ctx, err)
			}
			visitor.Close()
			return nil
		})
	}
	return visits.Wait()
}

// check refuses what would give a graph that depends on where batches end.
func (r *run) check(f *feed, program *mapping.Program) error {
	name := f.topic.Name
	switch {
	case r.task.Rekey:
		return model.Refusef("--rekey needs all the records at once, and %s gives them in batches: load into a new graph instead", name)
	case r.task.Full && f.topic.Group != "":
		return model.Refusef("--full cannot move the group %q, which the job names: rewind it with the broker's tools, or name another", f.topic.Group)
	case slices.ContainsFunc(r.feeds, func(other *feed) bool {
		return other != f && other.topic.Name == name && other.topic.Group == f.topic.Group
	}):
		return model.Refusef("two sources read %s, and each would get only a part of it: put their mappings in one source", name)
	}
	f.deferred = len(r.task.Job.Sources[f.source].Vertices) == 0
	for _, rule := range program.Rules {
		top := rule.Role == mapping.Vertex || rule.Role == mapping.Edge
		switch {
		case rule.Source != f.source:
		case rule.To != nil && rule.To.By, rule.From != nil && rule.From.By:
			return model.Refusef("%s: `by` finds only the vertices of one run, which for a topic is one batch: give the end's key", rule.Place)
		case top && rule.Duplicates == mapping.KeepFirst:
			return model.Refusef("%s: `duplicates: first` would hold only within a batch of messages: use `latest`, or let the last message win", rule.Place)
		}
	}
	return nil
}

func (r *run) loadOtherSources(ctx context.Context) error {
	task := r.batchTask()
	if len(r.feeds) < len(r.task.Sources) {
		task = new(*r.task)
		task.Sources, task.RejectsFile = slices.Clone(task.Sources), ""
		for _, f := range r.feeds {
			task.Sources[f.source] = batch{}
		}
	}
	task.OnReject = r.rejects.add
	outcome, err := engine.Apply(ctx, task)
	r.totals.add(outcome)
	return err
}

func (r *run) identity(ctx context.Context, graph target.Target, space model.Space) (string, error) {
	schema, err := graph.Describe(ctx)
	if err != nil {
		return "", err
	}
	if !marker.Fits(space) || schema.Label(model.MarkerTag) == nil {
		return "", model.Refusef("this graph can keep no marker, by which a topic's group is named: give each topic a `group`")
	}
	return marker.NewStore(graph, space, r.task.Job.Name).Identity(ctx, r.task.Full)
}
