package open

import (
	"errors"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/sqlite"
)

func TestPathsAreSQLite(t *testing.T) {
	for _, path := range []string{"shop.db", "shop", "/runs/10:30/shop.db", `C:\graphs\shop.db`, "nebula.db"} {
		got, err := Target(t.Context(), Config{Address: path, Via: ViaGraphd})
		if _, ok := got.(*sqlite.Target); !ok || err != nil {
			t.Errorf("%s gave %T and %v", path, got, err)
		}
	}
}

func TestRefusalsQuoteNoPassword(t *testing.T) {
	for want, configs := range map[string][]Config{
		"no known kind":        {{Address: "nebulla://root:secret@db/shop"}},
		"is no URL":            {{Address: "root:secret@db:9669/shop"}, {Address: "jobs/db:9669"}, {Address: "nebula:/root:secret@db/shop"}},
		"names no space":       {{Address: "nebula://root:secret@db"}},
		"needs a NebulaGraph ": {{Address: "shop.db", Via: ViaStorage}},
	} {
		for _, config := range configs {
			_, err := Target(t.Context(), config)
			if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s gave %v, want a refusal with %q", config.Address, err, want)
			}
		}
	}
}
