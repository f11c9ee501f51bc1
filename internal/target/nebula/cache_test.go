package nebula

import (
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func TestALabelThatWasJustMadeAnewHasNoRows(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options   nebulatest.Options
		metadAway bool
	}{
		"metad answers": {options: nebulatest.Options{Graphd: 2}},
		"only graphd speaks TLS": {metadAway: true, options: nebulatest.Options{
			TLS: true, MetadFlags: []string{"--enable_ssl=false"}, StoragedFlags: []string{"--enable_ssl=false"},
			GraphdFlags: []string{"--enable_ssl=false", "--enable_graph_ssl=true"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, nebulatest.New(t, c.options))
			for key, label := range map[string]*model.Label{"a": thing, "a>b": link} {
				must(t, f.tgt.Prepare(t.Context(), textIDs, []*model.Label{label}))
				f.write(label, target.Put, change(key))
				f.space.Query("DROP " + keyword(label.Edge) + " " + label.Name + "; " + createLabel(label))

				next := open(t, f.space.URL)
				_, err := next.Describe(t.Context())
				must(t, err)
				if gaveUp := next.trustsCache.Load(); gaveUp != c.metadAway {
					t.Errorf("gave up on metad: %t", gaveUp)
				}
				for _, host := range next.config.Hosts {
					r, rows := collect("FETCH PROP ON " + label.Name + " " + string(appendKey(nil, textIDs, change(key).Key, label.Edge)) + yield(label))
					// storaged may have yet to hear of the new label.
					must(t, await(t.Context(), func() error { return next.run(t.Context(), host, r) }))
					if len(*rows) > 0 {
						t.Errorf("graphd at %s still finds the old row of %s", host, label.Name)
					}
				}
			}
		})
	}
}
