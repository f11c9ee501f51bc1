package main

import (
	"encoding/json"
	"testing"

	"github.com/idemgraph/idemgraph"
	"github.com/idemgraph/idemgraph/idemgraphtest"
)

func TestConnectorIsIdempotent(t *testing.T) {
	var desk Desk
	if err := json.Unmarshal(sample, &desk); err != nil {
		t.Fatal(err)
	}
	idemgraphtest.Check(t, desk.Cases, func(cases []Case) idemgraph.Job {
		varied := desk
		varied.Cases = cases
		return connect(varied)
	})
}
