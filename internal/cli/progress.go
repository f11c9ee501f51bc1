package cli

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/idemgraph/idemgraph/internal/report"
)

// Nothing is shown before the first interval has passed, so quick runs are silent.
const (
	barInterval  = 500 * time.Millisecond
	lineInterval = 5 * time.Second
	barWidth     = 20
)

// A meter holds how far a run has come.
type meter struct {
	mu     sync.Mutex
	latest report.Progress
	// began is when the latest stage did.
	began time.Time
}

// showProgress draws a bar on a terminal, and elsewhere logs a line now and then.
// stop returns once the bar is gone.
func (a *app) showProgress(m *meter) (stop func()) {
	switch {
	case a.quiet:
		return func() {}
	case a.logFormat == "json":
		return m.every(lineInterval, func(p pace) {
			a.log.Info("progress", "stage", p.Stage, "done", p.Done, "total", p.Total, "records", p.Records, "per_second", p.rate())
		})
	case a.console.terminal != nil:
		stopDrawing := m.every(barInterval, func(p pace) { a.console.setStatus(p.spell(p.bar())) })
		return func() {
			stopDrawing()
			a.console.setStatus("")
		}
	default:
		return m.every(lineInterval, func(p pace) { a.log.Info(p.spell("")) })
	}
}

func (m *meter) observe(p report.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p.Stage != m.latest.Stage {
		m.began = time.Now()
	}
	m.latest = p
}

func (m *meter) every(interval time.Duration, show func(pace)) (stop func()) {
	return repeat(interval, func() {
		m.mu.Lock()
		p := pace{Progress: m.latest, elapsed: time.Since(m.began)}
		m.mu.Unlock()
		if p.Stage != "" {
			show(p)
		}
	})
}

// repeat calls do at each interval, until stop returns.
func repeat(interval time.Duration, do func()) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-done:
				return
			case <-ticks:
				do()
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

// pace is a stage's progress and the time that it took.
type pace struct {
	report.Progress
	elapsed time.Duration
}

func (p pace) rate() int64 { return int64(float64(p.Done) / max(p.elapsed.Seconds(), 0.001)) }

// share is between 0 and 1. A total may be only an estimate.
func (p pace) share() float64 { return min(float64(p.Done)/float64(p.Total), 1) }

func (p pace) bar() string {
	if p.Total == 0 {
		return ""
	}
	return fmt.Sprintf("[%-*s] ", barWidth, strings.Repeat("=", int(p.share()*barWidth)))
}

// spell gives, say, "writing 25% 1,000 rows, 500/s, 6s left", with bar after the stage.
func (p pace) spell(bar string) string {
	text := fmt.Sprintf("%s rows, %s/s", humanize.Comma(p.Done), humanize.Comma(p.rate()))
	switch p.Stage {
	case report.Reading:
		text = fmt.Sprintf("%s records, %s/s", humanize.Comma(p.Records), humanize.IBytes(uint64(p.rate())))
	case report.Listing:
		text = "the graph, " + text
	case report.Preparing:
		text = "the schema"
	default:
	}
	if p.Total > 0 {
		text = fmt.Sprintf("%d%% %s", int(100*p.share()), text)
		if p.Done > 0 && p.Done < p.Total {
			left := time.Duration(float64(p.elapsed) * (1/p.share() - 1))
			text += fmt.Sprintf(", %v left", left.Round(time.Second))
		}
	}
	return fmt.Sprintf("%s %s%s", p.Stage, bar, text)
}
