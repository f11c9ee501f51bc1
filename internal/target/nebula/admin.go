package nebula

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
)

// StorageHosts returns the addresses of the cluster's storaged, by their state.
func (t *Target) StorageHosts(ctx context.Context) (online, offline []string, err error) {
	rows, err := t.queryCluster(ctx, "SHOW HOSTS")
	const host, port, status = 0, 1, 2
	for _, row := range rows {
		addr := net.JoinHostPort(string(row[host].Text), strconv.FormatInt(row[port].Int, 10))
		switch {
		case row[port].Form != model.Integer: // The row of totals.
		case string(row[status].Text) == "ONLINE":
			online = append(online, addr)
		default:
			offline = append(offline, addr)
		}
	}
	return online, offline, err
}

func (t *Target) countStorageHosts(ctx context.Context) error {
	online, _, err := t.StorageHosts(ctx)
	if err == nil {
		t.storageHosts.Store(int64(len(online)))
	}
	return err
}

// Count implements target.Counter. It counts rows whose TTL has run out too,
// until compaction removes them, and edges by their outgoing side.
func (t *Target) Count(ctx context.Context, labels []*model.Label) (map[string]int64, error) {
	_, offline, err := t.StorageHosts(ctx)
	if err != nil {
		return nil, err
	}
	if len(offline) > 0 {
		return nil, fmt.Errorf("counts would be incomplete while storaged at %s is offline; start it and try again", strings.Join(offline, ", "))
	}
	if err := t.RunJob(ctx, "STATS"); err != nil {
		return nil, err
	}
	rows, err := t.Query(ctx, "SHOW STATS")
	if err != nil {
		return nil, err
	}
	const kind, name, count = 0, 1, 2
	counts := make(map[string]int64, len(labels))
	for _, label := range labels {
		i := slices.IndexFunc(rows, func(row []model.Value) bool {
			return strings.EqualFold(string(row[kind].Text), keyword(label.Edge)) && string(row[name].Text) == label.Name
		})
		if i < 0 {
			return nil, transient("SHOW STATS does not list %s yet", label.Name)
		}
		counts[label.Name] = rows[i][count].Int
	}
	return counts, nil
}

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
	submitted, err := t.queryRow(ctx, statement)
	if err != nil {
		return err
	}
	show := fmt.Sprintf("SHOW JOB %d", submitted[0].Int)
	return Poll(ctx, func() (bool, error) {
		job, err := t.queryRow(ctx, show)
		switch {
		case err != nil:
			return true, err
		case inFlight(job):
			return false, nil
		case string(job[jobStatus].Text) != "FINISHED":
			return true, fmt.Errorf("%s ended as %s; %s says why", statement, job[jobStatus].Text, show)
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

// queryRow returns the first row of a result that must have one.
func (t *Target) queryRow(ctx context.Context, statement string) ([]model.Value, error) {
	rows, err := t.Query(ctx, statement)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s gave no answer", statement)
	}
	return rows[0], nil
}
