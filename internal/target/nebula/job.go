package nebula

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
)

// The columns that SHOW JOBS and SHOW JOB share.
const jobCommand, jobStatus = 1, 2

// RunJob runs SUBMIT JOB with a command such as STATS or INGEST, to its end. It
// first waits out any such job in flight: submitting would only join that one,
// which may have started before the last write.
func (t *Target) RunJob(ctx context.Context, command string) error {
	if err := t.AwaitJobs(ctx, command); err != nil {
		return err
	}
	return t.submit(ctx, "SUBMIT JOB "+command)
}

// submit runs a statement that starts a job, and waits for the job's end.
func (t *Target) submit(ctx context.Context, statement string) error {
	submitted, err := t.Query(ctx, statement)
	if err != nil {
		return err
	}
	return awaitJob(ctx, submitted, t.Query)
}

// awaitJob takes the answer to a statement that started a job, and waits for the
// job's end. query must run in the job's space.
func awaitJob(ctx context.Context, submitted [][]model.Value, query func(context.Context, string) ([][]model.Value, error)) error {
	if len(submitted) == 0 {
		return errors.New("graphd did not say which job it started")
	}
	show := fmt.Sprintf("SHOW JOB %d", submitted[0][0].Int)
	return Poll(ctx, func() (bool, error) {
		rows, err := query(ctx, show)
		switch {
		case err != nil:
			return true, err
		case len(rows) == 0:
			return true, fmt.Errorf("%s gave no answer", show)
		case inFlight(rows[0]):
			return false, nil
		case string(rows[0][jobStatus].Text) != "FINISHED":
			return true, fmt.Errorf("the job %s ended as %s; %s says why", rows[0][jobCommand].Text, rows[0][jobStatus].Text, show)
		}
		return true, nil
	})
}

// AwaitJobs returns once no job with that command is queued or running.
func (t *Target) AwaitJobs(ctx context.Context, command string) error {
	return Poll(ctx, func() (bool, error) {
		jobs, err := t.Query(ctx, "SHOW JOBS")
		return !slices.ContainsFunc(jobs, func(job []model.Value) bool {
			return string(job[jobCommand].Text) == command && inFlight(job)
		}), err
	})
}

func inFlight(job []model.Value) bool {
	status := string(job[jobStatus].Text)
	return status == "QUEUE" || status == "RUNNING"
}
