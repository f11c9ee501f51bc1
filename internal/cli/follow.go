package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/follow"
	"github.com/idemgraph/idemgraph/internal/metrics"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
)

// addFollowFlags adds the flags for long runs, and returns the operation of apply,
// which heeds them.
func (a *app) addFollowFlags(cmd *cobra.Command) operation {
	forever := cmd.Flags().Bool("follow", false, "keep reading the job's topics until interrupted")
	address := cmd.Flags().String("metrics", "", "serve Prometheus metrics at http://`ADDR`/metrics, such as localhost:9464")
	return func(ctx context.Context, task *engine.Task) (*report.Report, error) {
		options := follow.Options{Forever: *forever}
		if *address != "" {
			server, err := metrics.Serve(*address)
			if err != nil {
				return &report.Report{Job: task.Job.Name}, model.Refusef("--metrics: %w", err)
			}
			defer a.close(server)
			a.log.Info("serving metrics", "url", "http://"+server.Address.String()+"/metrics")
			show := task.OnProgress
			options.OnStatus = server.SetStatus
			task.OnProgress = func(p report.Progress) {
				server.SetProgress(p)
				show(p)
			}
		}
		return follow.Apply(ctx, task, options)
	}
}
