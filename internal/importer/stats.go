package importer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Stats keeps the figures of nebula-importer's progress message. Its methods may
// be called concurrently.
type Stats struct {
	mu      sync.Mutex
	started time.Time
	// share is how much of the work is done, and bytes the size of the sources.
	share                        float64
	bytes                        int64
	records, requests, processed tally
	// waited is the sum of the requests' times.
	waited time.Duration
}

// tally counts things that are over. Those that failed are among the finished.
type tally struct{ finished, failed int64 }

// NewStats starts the clock.
func NewStats() *Stats { return &Stats{started: time.Now()} }

// readingShare is the part of a run's time that goes by before the first write.
const readingShare = 0.2

// Observe takes a run's progress.
func (s *Stats) Observe(p report.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var part float64
	if p.Total > 0 {
		part = min(float64(p.Done)/float64(p.Total), 1)
	}
	s.records.finished = p.Records
	switch p.Stage {
	case report.Reading:
		s.bytes, s.share = max(p.Done, p.Total), readingShare*part
	case report.Writing:
		s.processed.finished, s.share = p.Done, readingShare+(1-readingShare)*part
	case report.Comparing:
	}
}

// Finish takes a run's report. After an error, what was not sent has failed.
func (s *Stats) Finish(r *report.Report, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records, s.processed = tally{r.Read, r.Rejected}, tally{}
	for _, label := range r.Labels {
		s.processed.finished += label.Read
		s.processed.failed += label.Rejected
	}
	if err == nil {
		s.share = 1
	} else {
		s.processed.failed += max(r.Changes()-r.Sent, 0)
	}
}

// String is the progress message. Only the client's latency is known, so it
// stands for the server's too.
func (s *Stats) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	elapsed, remaining := time.Since(s.started), "..."
	if s.share > 0 {
		remaining = time.Duration(float64(elapsed) * (1/s.share - 1)).Truncate(time.Second).String()
	}
	counts := func(t tally) string { return fmt.Sprintf("Finished: %d, Failed: %d", t.finished, t.failed) }
	rate := func(t tally) string {
		return fmt.Sprintf("Rate: %.2f/s", float64(t.finished)/max(elapsed, 1).Seconds())
	}
	latency := s.waited / time.Duration(max(s.requests.finished, 1))
	return fmt.Sprintf("%v %s %.2f%%(%s/%s) Records{%s, %s}, Requests{%s, Latency: %v/%v, %s}, Processed{%s, %s}",
		elapsed.Truncate(time.Second), remaining,
		100*s.share, humanize.IBytes(uint64(s.share*float64(s.bytes))), humanize.IBytes(uint64(s.bytes)),
		counts(s.records), rate(s.records), counts(s.requests), latency, latency, rate(s.requests), counts(s.processed), rate(s.processed))
}

// Watch returns t with its writes counted as requests. Of its optional
// interfaces only target.Stager is passed on.
func (s *Stats) Watch(t target.Target) target.Target {
	if stager, ok := t.(target.Stager); ok {
		return watchedStager{watched{t, s}, stager}
	}
	return watched{t, s}
}

// request leaves out a try that will be repeated, so that a run which recovers
// shows no failure.
func (s *Stats) request(send func() error) error {
	start := time.Now()
	err := send()
	if class := target.Classify(err); class == target.Transient || class == target.Unanswered {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waited += time.Since(start)
	if s.requests.finished++; err != nil {
		s.requests.failed++
	}
	return err
}

type watched struct {
	target.Target
	stats *Stats
}

func (w watched) Write(ctx context.Context, b *target.Batch) error {
	return w.stats.request(func() error { return w.Target.Write(ctx, b) })
}

type watchedStager struct {
	watched
	target.Stager
}

func (w watchedStager) Stage(ctx context.Context, pool *extsort.Pool, b *target.Batch) error {
	return w.stats.request(func() error { return w.Stager.Stage(ctx, pool, b) })
}
