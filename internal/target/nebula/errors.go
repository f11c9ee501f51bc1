package nebula

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	ngtypes "github.com/vesoft-inc/nebula-go/v3/nebula"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// ServerError is a failure that graphd reported.
type ServerError struct {
	Code    ngtypes.ErrorCode
	Message string
}

func (e *ServerError) Error() string { return fmt.Sprintf("NebulaGraph: %s (%d)", e.Message, e.Code) }

// connectionError is a failure to reach graphd or to hear its answer.
type connectionError struct {
	host string
	// sent is true if the whole request had left.
	sent bool
	err  error
}

func (e *connectionError) Error() string { return fmt.Sprintf("graphd at %s: %v", e.host, e.err) }

func (e *connectionError) Unwrap() error { return e.err }

// Most failures share one code, so their texts have to tell them apart. Some
// texts go on to quote users' data, and so only their starts are matched.
var (
	spaceUnknown = []string{"SpaceNotFound: "}
	labelUnknown = []string{"TagNotFound: ", "EdgeNotFound: "}
	spaceLost    = []string{"SemanticError: Space was not chosen"}
	badShape     = []string{"Wrong value type: ST_GeogFromText"}
	noEdgeTypes  = []string{"SemanticError: No edge type found in space"}
	tooLarge     = []string{"SyntaxError: Query is too large"}
	rowAbsent    = []string{"Storage Error: Vertex or edge not found"}
	// Another process was first to make the same change to the schema.
	schemaRace      = []string{"Existed!"}
	tooFewHosts     = []string{"Host not enough!"}
	badCredentials  = []string{"Invalid password", "User not exist"}
	tooManySessions = []string{"Create Session failed: Too many sessions"}

	unansweredTexts = []string{"Storage Error: RPC failure", "Request to storage failed", "RPC failure in "}
	badRowTexts     = slices.Concat(tooLarge, []string{
		"Storage Error: The data type does not meet", "Storage Error: Out of range value",
		"Storage Error: Invalid field value", "Storage Error: Invalid data", "Storage Error: The VID must be",
		"Storage Error: The not null field", "SemanticError: The non-nullable property",
		"SemanticError: The property `", "Wrong value type: ",
	})
	transientTexts = slices.Concat(spaceUnknown, labelUnknown, spaceLost, []string{
		// Elections, locks and load.
		"Storage Error: Not the leader", "Storage Error: Term of part", "Storage Error: Part ",
		"Storage Error: part: ", "Storage Error: Write is blocked", "Storage Error: Write wal failed",
		"Storage Error: More than one request", "Storage Error: Atomic operation failed",
		"Used memory hits the high watermark", "GraphMemoryExceeded", "StorageMemoryExceeded",
		"LeaderChanged", "Not ready!", "Meta Service not ready", "Execution had been killed",
		"SemanticError: the number of statements exceeds", "PartNotFound", "Leader not found", "Job is not finished",
		// A schema change that has not reached every daemon yet.
		"SemanticError: No schema found", "SemanticError: no schema found", "SemanticError: Unknown column",
		"Storage Error: Tag not found", "Storage Error: Edge not found", "Storage Error: Tag prop not found",
		"Storage Error: Edge prop not found", "Storage Error: Space not found", "Storage Error: Invalid space vid len",
		"Storage Error: Index not found", "Schema not exist: ",
	})
)

// classify gives a failed request its target.Class. A request that only reads
// leaves nothing that could land late.
func classify(err error, writes bool) error {
	class := target.Fatal
	if lost, ok := errors.AsType[*connectionError](err); ok {
		class = target.Transient
		if lost.sent {
			class = target.Unanswered
		}
	}
	switch code := codeOf(err); {
	case forbidden(err):
		return model.Refusef("%w; the user needs a higher role in this space (USER to write, DBA to change the schema)", err)
	case says(err, unansweredTexts):
		class = target.Unanswered
	case says(err, badShape):
		class, err = target.BadRow, fmt.Errorf("%w; the shape is not valid on the globe: check that no ring crosses itself", err)
	case says(err, badRowTexts):
		class = target.BadRow
	case says(err, transientTexts), sessionLost(err), unheardOf(err),
		code == ngtypes.ErrorCode_E_PARTIAL_SUCCEEDED, code == ngtypes.ErrorCode_E_TOO_MANY_CONNECTIONS:
		class = target.Transient
	}
	if class == target.Unanswered && !writes {
		class = target.Transient
	}
	return &target.Error{Class: class, Err: err}
}

func codeOf(err error) ngtypes.ErrorCode {
	if failure, ok := errors.AsType[*ServerError](err); ok {
		return failure.Code
	}
	return ngtypes.ErrorCode_SUCCEEDED
}

// says reports whether err is graphd's, and starts with one of the texts.
func says(err error, texts []string) bool {
	failure, ok := errors.AsType[*ServerError](err)
	return ok && slices.ContainsFunc(texts, func(text string) bool { return strings.HasPrefix(failure.Message, text) })
}

// forbidden reports whether graphd refused for want of a role.
func forbidden(err error) bool { return codeOf(err) == ngtypes.ErrorCode_E_BAD_PERMISSION }

// notUnderstood reports whether graphd could not match a statement to its schema.
func notUnderstood(err error) bool { return codeOf(err) == ngtypes.ErrorCode_E_SEMANTIC_ERROR }

// These texts start with a name from the schema.
var unheardOfText = regexp.MustCompile("': Unknown (tag|edge type)$| not found in space \\[|', not found the property `")

// unheardOf reports whether graphd has yet to hear of a label or a column that
// metad has described.
func unheardOf(err error) bool {
	failure, ok := errors.AsType[*ServerError](err)
	return ok && notUnderstood(err) && unheardOfText.MatchString(failure.Message)
}

func sessionLost(err error) bool {
	code := codeOf(err)
	return code == ngtypes.ErrorCode_E_SESSION_INVALID || code == ngtypes.ErrorCode_E_SESSION_TIMEOUT
}

// advertisedLimit returns the request size that a "too large" error reveals.
func advertisedLimit(err error) (limit int64, ok bool) {
	failure, ok := errors.AsType[*ServerError](err)
	if !ok {
		return 0, false
	}
	var size int64
	_, err = fmt.Sscanf(failure.Message, tooLarge[0]+" (%d > %d)", &size, &limit)
	return limit, err == nil
}

func badRow(format string, args ...any) error {
	return &target.Error{Class: target.BadRow, Err: fmt.Errorf(format, args...)}
}

func transient(format string, args ...any) error {
	return &target.Error{Class: target.Transient, Err: fmt.Errorf(format, args...)}
}
