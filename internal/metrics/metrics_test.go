package metrics

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/follow"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

func TestServe(t *testing.T) {
	server, err := Serve("127.0.0.1:0")
	servertest.Must(t, err)
	defer func() { servertest.Must(t, server.Close()) }()
	server.SetProgress(report.Progress{Stage: report.Writing, Done: 5, Total: 8, Records: 3})
	server.SetStatus(follow.Status{Waiting: 2, Newest: time.Unix(1000, 0), Report: &report.Report{
		Sent:    7,
		Labels:  map[string]*report.Label{"Person": {Elements: report.Elements{Created: 4}}},
		Sources: []report.Source{{Name: "db", Records: report.Records{Loaded: 1}}, {Name: "db", Records: report.Records{Loaded: 2}}},
	}})

	response, err := http.Get("http://" + server.Address.String() + "/metrics")
	servertest.Must(t, err)
	page, err := io.ReadAll(response.Body)
	servertest.Must(t, err)
	servertest.Must(t, response.Body.Close())
	for _, want := range []string{
		`idemgraph_stage_done{stage="writing"} 5`, `idemgraph_stage_size{stage="writing"} 8`, `idemgraph_read_records 3`,
		`idemgraph_records_total{outcome="loaded",source="db"} 3`, `idemgraph_elements_total{change="created",label="Person"} 4`,
		`idemgraph_sent_rows_total 7`, `idemgraph_waiting_messages 2`, `idemgraph_newest_message_timestamp_seconds 1000`,
	} {
		if !slices.Contains(strings.Split(string(page), "\n"), want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}
