package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
)

// The exit codes are a documented interface.
const (
	ExitDone        = 0
	ExitFailed      = 1
	ExitRefused     = 2
	ExitRejects     = 3
	ExitDifferences = 4
	ExitInterrupted = 130
)

func exitCode(ctx context.Context, r *report.Report, err error) int {
	switch {
	case err != nil && ctx.Err() != nil:
		return ExitInterrupted
	case errors.Is(err, model.ErrRefused):
		return ExitRefused
	case err != nil:
		return ExitFailed
	case r.Differences != nil && r.Differences.Left() > 0:
		return ExitDifferences
	case r.UnacceptedRejects > 0:
		return ExitRejects
	default:
		return ExitDone
	}
}

// result is the object that --json prints.
type result struct {
	report.Report
	VID      string `json:"vid,omitempty"`
	Error    string `json:"error,omitempty"`
	ExitCode int    `json:"exit_code"`
}

// finish tells how the subcommand ended, and returns the exit code.
func (a *app) finish(ctx context.Context, err error) int {
	res := result{Report: *cmp.Or(a.report, &report.Report{}), VID: a.vid}
	res.ExitCode = exitCode(ctx, &res.Report, err)
	if a.importing && res.ExitCode != ExitInterrupted {
		res.ExitCode = min(res.ExitCode, ExitFailed)
	}
	if res.ExitCode == ExitInterrupted && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted; running it again continues")
	}
	if err != nil {
		res.Error = err.Error()
		a.log.Error(res.Error)
	}
	if !a.json || a.report == nil && err == nil {
		return res.ExitCode
	}
	// Scripts can loop over these without checking for null.
	if res.Labels == nil {
		res.Labels = map[string]*report.Label{}
	}
	if res.Sources == nil {
		res.Sources = []report.Source{}
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(res); err != nil {
		a.log.Error("cannot print the report", "error", err)
		return cmp.Or(res.ExitCode, ExitFailed)
	}
	return res.ExitCode
}
