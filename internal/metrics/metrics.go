// Package metrics shows a run to Prometheus.
package metrics

import (
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/idemgraph/idemgraph/internal/follow"
	"github.com/idemgraph/idemgraph/internal/report"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("idemgraph_"+name, help, labels, nil)
}

var (
	stageDone  = describe("stage_done", "How far the current stage has come: bytes while reading, then elements.", "stage")
	stageTotal = describe("stage_size", "How far the current stage has to go, or 0 if that is not known.", "stage")
	read       = describe("read_records", "Records read so far.")

	records   = describe("records_total", "Records by what became of them.", "source", "outcome")
	elements  = describe("elements_total", "Vertices and edges by what was done to them.", "label", "change")
	sent      = describe("sent_rows_total", "Rows that the target acknowledged.")
	waiting   = describe("waiting_messages", "Messages that wait for a vertex.")
	newest    = describe("newest_message_timestamp_seconds", "Time of the newest message that has been read.")
	lastRound = describe("last_poll_timestamp_seconds", "When the topics were last polled and their batch written.")
)

// Server serves /metrics. Its methods may be called from any goroutine.
type Server struct {
	// Address is where it listens.
	Address net.Addr
	http    http.Server

	mu       sync.Mutex
	progress report.Progress
	status   []prometheus.Metric
}

// Serve listens on a host:port until Close is called.
func Serve(address string) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{Address: listener.Addr()}
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(s.collect),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	s.http.Handler, s.http.ReadHeaderTimeout = routes, 10*time.Second
	go func() { _ = s.http.Serve(listener) }() // It always ends in the error that it was closed.
	return s, nil
}

// Close stops serving.
func (s *Server) Close() error { return s.http.Close() }

// SetProgress shows how far the current stage has come.
func (s *Server) SetProgress(p report.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress = p
}

// SetStatus shows the totals of a run that reads topics.
func (s *Server) SetStatus(status follow.Status) {
	all := []prometheus.Metric{
		counter(sent, status.Report.Sent), gauge(waiting, int64(status.Waiting)), gauge(lastRound, time.Now().Unix()),
	}
	if !status.Newest.IsZero() {
		all = append(all, gauge(newest, status.Newest.Unix()))
	}
	// Two queries of one database have one name.
	bySource := map[string]report.Records{}
	for _, source := range status.Report.Sources {
		source.Add(bySource[source.Name])
		bySource[source.Name] = source.Records
	}
	for name, r := range bySource {
		all = append(all, counter(records, r.Loaded, name, "loaded"), counter(records, r.Filtered, name, "filtered"),
			counter(records, r.Duplicates, name, "duplicate"), counter(records, r.Rejected, name, "rejected"))
	}
	for name, l := range status.Report.Labels {
		all = append(all, counter(elements, l.Created, name, "created"), counter(elements, l.Updated, name, "updated"),
			counter(elements, l.Unchanged, name, "unchanged"), counter(elements, l.Deleted, name, "deleted"))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = all
}

func (s *Server) collect(out chan<- prometheus.Metric) {
	s.mu.Lock()
	p, status := s.progress, s.status
	s.mu.Unlock()
	if p.Stage != "" {
		out <- gauge(stageDone, p.Done, string(p.Stage))
		out <- gauge(stageTotal, p.Total, string(p.Stage))
		out <- gauge(read, p.Records)
	}
	for _, metric := range status {
		out <- metric
	}
}

func counter(desc *prometheus.Desc, value int64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
}

func gauge(desc *prometheus.Desc, value int64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}
