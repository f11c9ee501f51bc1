package idemgraph

import (
	"context"
	"iter"
	"reflect"
	"slices"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/typed"
)

// Source is records and what they become. [Vertices] and [Edges] make one.
type Source struct {
	SourceOptions

	// name is the tag or the edge type. One of vertex and edge is set.
	name    string
	vertex  *job.Vertex
	edge    *job.Edge
	mistake *typed.Mistake
	read    func(ctx context.Context, emit func(*source.Chunk) error) error
}

// SourceOptions say how a source's records reach the graph. By default a record
// is added or updated, and one that is absent is kept.
type SourceOptions struct {
	// Mirror says that the records are all there are: other rows of their tag or
	// edge type are deleted, with what they own.
	Mirror bool
	// IfAbsent adds a record only if its key is not in the graph. Revocations
	// still apply to one that is.
	IfAbsent bool
	// LastWins keeps the last of the records that have one key and differ.
	// Without it, or a version field, they are all rejects.
	LastWins bool
	// Dangling is for [Edges]. A link has the option dangling in its tag.
	Dangling Dangling
	// AcceptRejects is how many rejects are no error, and hold no deletes back.
	AcceptRejects int64

	// Cursor makes the source incremental. Just before the iterator starts, a run
	// sets *Cursor to where the last run ended. What the iterator leaves there is
	// saved once the graph has the records.
	//
	// It is set to "", which must mean all records, on the first run, under
	// Verify, and whenever the state is lost or the job or the graph has changed.
	Cursor *string
}

// Dangling says what becomes of an edge whose end is not in the graph.
type Dangling string

// The policies. The default is DanglingReject.
const (
	// DanglingReject leaves the edge out, and later runs try it again.
	DanglingReject Dangling = "reject"
	// DanglingStub makes the missing vertex, with no props.
	DanglingStub Dangling = "stub"
	// DanglingAllow writes the edge without the vertex.
	DanglingAllow Dangling = "allow"
)

// Vertices makes a vertex with the given tag of each record, a struct or a
// pointer to one whose tags the package's documentation describes. opts may be
// nil. A mistake in T is returned by the run, as a [*TypeError].
//
// Each run ranges over records once, on a goroutine of its own, and sources are
// read one after the other. A record may be reused once its yield has returned.
// An error from the iterator ends it and fails the run, which then writes
// nothing but the revocations in the records so far.
func Vertices[T any](tag string, records iter.Seq2[T, error], opts *SourceOptions) Source {
	vertex, layout, mistake := typed.Vertex(reflect.TypeFor[T]())
	s := newSource(tag, layout, records, opts)
	vertex.Tag, s.vertex, s.mistake = tag, &vertex, mistake
	return s
}

// Edges is [Vertices] for edges that belong to no record. T has fields with the
// options from and to.
func Edges[T any](edgeType string, records iter.Seq2[T, error], opts *SourceOptions) Source {
	edge, layout, mistake := typed.Edge(reflect.TypeFor[T]())
	s := newSource(edgeType, layout, records, opts)
	edge.Type, s.edge, s.mistake = edgeType, &edge, mistake
	return s
}

// Slice yields records that are in memory already.
func Slice[T any](records []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func newSource[T any](name string, layout *typed.Layout, records iter.Seq2[T, error], opts *SourceOptions) Source {
	s := Source{name: name}
	if opts != nil {
		s.SourceOptions = *opts
	}
	if records != nil {
		s.read = func(ctx context.Context, emit func(*source.Chunk) error) error {
			return typed.Read(ctx, name, layout, records, emit)
		}
	}
	return s
}

func (s Source) validate() error {
	switch {
	case s.mistake != nil:
		return (*TypeError)(s.mistake)
	case s.read == nil:
		return model.Refusef("source %q has no iterator: make it with Vertices or Edges", s.name)
	case s.Mirror && s.Cursor != nil:
		return model.Refusef("source %s has a Cursor and gives only what is new, so as a Mirror it would delete everything else: use a field with the option delete", s.name)
	case s.Dangling != "" && s.edge == nil:
		return model.Refusef("source %s: Dangling is for Edges; a link takes the option dangling in its tag", s.name)
	case !slices.Contains([]Dangling{"", DanglingReject, DanglingStub, DanglingAllow}, s.Dangling):
		return model.Refusef("source %s: Dangling cannot be %q", s.name, s.Dangling)
	default:
		return nil
	}
}

// spec returns the source as a job file has it.
func (s Source) spec() job.Source {
	spec := job.Source{AcceptRejects: s.AcceptRejects}
	spec.Path = job.Literal(s.name)
	if s.Mirror {
		spec.Mirror = job.MirrorAll
	}
	var policy *job.Policy
	if s.vertex != nil {
		spec.Vertices = []job.Vertex{*s.vertex}
		policy = &spec.Vertices[0].Policy
	} else {
		spec.Edges = []job.Edge{*s.edge}
		policy, spec.Edges[0].Dangling = &spec.Edges[0].Policy, job.Dangling(s.Dangling)
	}
	if s.IfAbsent {
		policy.Write = job.WriteCreate
	}
	if s.LastWins {
		policy.Duplicates = job.DuplicatesLast
	}
	return spec
}

// driver is a Source as the engine reads it.
type driver struct{ Source }

// Digest is empty, since only ranging over the records can tell what they are.
func (driver) Digest(context.Context) (string, error) { return "", nil }

func (d driver) Read(ctx context.Context, cursor string, emit func(*source.Chunk) error) (source.Summary, error) {
	if d.Cursor != nil {
		*d.Cursor = cursor
	}
	if err := d.read(ctx, emit); err != nil {
		return source.Summary{}, &SourceError{Source: d.name, Err: err}
	}
	if d.Cursor == nil {
		return source.Summary{}, nil
	}
	return source.Summary{Cursor: *d.Cursor}, nil
}
