package nebula

import (
	"io"
	"testing"

	ngtypes "github.com/vesoft-inc/nebula-go/v3/nebula"

	"github.com/idemgraph/idemgraph/internal/target"
)

func TestClassify(t *testing.T) {
	server := func(code ngtypes.ErrorCode, message string) error { return &ServerError{code, message} }
	for _, c := range []struct {
		err         error
		write, read target.Class
	}{
		{&connectionError{sent: true, err: io.EOF}, target.Unanswered, target.Transient},
		{&connectionError{err: io.EOF}, target.Transient, target.Transient},
		{server(-1005, "Storage Error: RPC failure, probably timeout."), target.Unanswered, target.Transient},
		{server(-1005, "Storage Error: Not the leader of 5. Please retry later."), target.Transient, target.Transient},
		{server(-1005, "Storage Error: part: 3, error: E_LEADER_LEASE_FAILED(-3531)."), target.Transient, target.Transient},
		{server(-1005, "Used memory hits the high watermark(0.8) of total system memory."), target.Transient, target.Transient},
		{server(-1009, "SemanticError: Space was not chosen."), target.Transient, target.Transient},
		{server(-1009, "SemanticError: No schema found for `t'"), target.Transient, target.Transient},
		{server(-1002, "Get sessionId[1] failed: Session not existed!"), target.Transient, target.Transient},
		{server(-1005, "Job is not finished!"), target.Transient, target.Transient},
		{server(-1011, ""), target.Transient, target.Transient},
		{server(-1005, "Storage Error: Out of range value."), target.BadRow, target.BadRow},
		{server(-1005, `Wrong value type: ST_GeogFromText("POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))")`), target.BadRow, target.BadRow},
		{server(-1004, "SyntaxError: Query is too large (5 > 4)."), target.BadRow, target.BadRow},
		// Users' text in a message changes nothing.
		{server(-1005, `Wrong value type: date("Storage Error: RPC failure")`), target.BadRow, target.BadRow},
		{server(-1004, "SyntaxError: syntax error near `Storage Error: Not the leader'"), target.Fatal, target.Fatal},
		{server(-1008, "PermissionError: No permission to write data."), target.Fatal, target.Fatal},
	} {
		wantClass(t, classify(c.err, true), c.write)
		wantClass(t, classify(c.err, false), c.read)
	}
}
