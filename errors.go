package idemgraph

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
)

var (
	// ErrRefused matches every error that running again will not cure: the job,
	// its records or its options have to change. Such a run has written nothing
	// but revocations.
	ErrRefused = model.ErrRefused

	// ErrDifferent is returned by Verify if the graph departs from the sources.
	ErrDifferent = errors.New("the graph differs from its sources")
)

// TypeError is a mistake in a record's type or its tags. It matches [ErrRefused].
type TypeError struct {
	Type reflect.Type
	// Field is empty if the mistake is the whole type's.
	Field   string
	Problem string
}

func (e *TypeError) Error() string {
	if e.Field == "" {
		return fmt.Sprintf("%s: %s", e.Type, e.Problem)
	}
	return fmt.Sprintf("%s.%s: %s", e.Type, e.Field, e.Problem)
}

// Unwrap returns [ErrRefused].
func (e *TypeError) Unwrap() error { return ErrRefused }

// SourceError is the failure of an iterator. Nothing was deleted, and no cursor
// has moved.
type SourceError struct {
	// Source is the tag or the edge type.
	Source string
	Err    error
}

func (e *SourceError) Error() string { return fmt.Sprintf("reading %s: %v", e.Source, e.Err) }

// Unwrap returns the iterator's error.
func (e *SourceError) Unwrap() error { return e.Err }

// GuardError stops a run that looks like an accident, such as a mirror that would
// delete most of its rows. It matches [ErrRefused].
type GuardError struct {
	// Reasons each name the option that lifts the guard, if there is one.
	Reasons []string

	cause error
}

func (e *GuardError) Error() string { return e.cause.Error() }

// Unwrap returns an error that matches [ErrRefused].
func (e *GuardError) Unwrap() error { return e.cause }

// RejectError ends a run that did all it could, but left out more records than
// their source accepts. [Options.OnReject] and the report's RejectsFile have all.
type RejectError struct {
	Rejected int64
	// First says where the first reject is, and why it is one.
	First string
}

func (e *RejectError) Error() string {
	return fmt.Sprintf("done, but for %d rejected records; the first is %s", e.Rejected, e.First)
}

// inLibraryTerms names the options that stand for the command's flags.
var inLibraryTerms = strings.NewReplacer(
	"pass --allow-deletes", "set Options.AllowDeletes",
	"pass --max-rejects", "set Options.MaxRejects to",
	"set accept_rejects", "set SourceOptions.AcceptRejects",
	"pass --adopt", "set Options.Adopt",
	"--adopt", "Options.Adopt",
	"--rekey", "Options.Rekey",
	"--state", "Options.StateDir",
	"--timeout", "Options.Timeout",
)

// reworded is an error of the engine, in the library's terms.
type reworded struct{ error }

func (e reworded) Error() string { return inLibraryTerms.Replace(e.error.Error()) }

func (e reworded) Unwrap() error { return e.error }

// outcome gives an error to each way in which the command does not exit 0.
func outcome(r *Report, err error) error {
	for i, guard := range r.Guards {
		r.Guards[i] = inLibraryTerms.Replace(guard)
	}
	switch {
	case err != nil && len(r.Guards) > 0:
		return &GuardError{Reasons: r.Guards, cause: reworded{err}}
	case errors.As(err, new(*SourceError)):
		return err // The iterator's words are its own.
	case err != nil:
		return reworded{err}
	case r.Differences != nil && r.Differences.Left() > 0:
		return ErrDifferent
	case r.UnacceptedRejects > 0:
		rejects := &RejectError{Rejected: r.Rejected}
		if i := slices.IndexFunc(r.Examples, func(e report.Example) bool { return e.Kind == "reject" }); i >= 0 {
			rejects.First = r.Examples[i].Place + ": " + r.Examples[i].Detail
		}
		return rejects
	default:
		return nil
	}
}
