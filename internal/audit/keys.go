package audit

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/audit/suspect"
	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/source"
)

// keyAudit watches the keys that the records give.
type keyAudit struct {
	// parts has an entry for each rule.
	parts   [][]part
	hubs    []hub
	scratch []byte
}

type part struct {
	mapping.KeyPart
	values suspect.Values
}

// auditKeys reads the sources in order, to warn of suspect keys and to name hubs.
func (c *check) auditKeys(ctx context.Context, hubs []hub) error {
	a := &keyAudit{parts: make([][]part, len(c.program.Rules)), hubs: hubs}
	for i, rule := range c.program.Rules {
		for _, p := range c.program.KeyParts(rule) {
			a.parts[i] = append(a.parts[i], part{KeyPart: p})
		}
	}
	mapper := c.program.NewMapper()
	for i, src := range c.Sources {
		if _, err := src.Read(ctx, "", func(chunk *source.Chunk) error {
			if err := mapper.Bind(i, chunk); err != nil {
				return err
			}
			return chunk.Decode(func(record *source.Record) error {
				facts, err := mapper.Map(record)
				a.watch(facts)
				return err
			})
		}); err != nil {
			return err
		}
	}
	for i, rule := range c.program.Rules {
		for _, p := range a.parts[i] {
			if doubt := p.doubt(); doubt != suspect.None {
				c.warn(fmt.Sprintf("%s: the %s %q of %s %v: a new value makes a second %s",
					rule.Place, p.role(), strings.Join(p.Fields, ", "), rule.Label.Name, doubt, element(rule)))
			}
		}
	}
	return nil
}

func (a *keyAudit) watch(facts []mapping.Fact) {
	for i := range facts {
		f := &facts[i]
		if f.Status > mapping.Rejected {
			continue
		}
		if f.Rule.Label.Edge {
			nameHubs(a.hubs, f.Key.Src, f.From.Name)
			nameHubs(a.hubs, f.Key.Dst, f.To.Name)
		} else {
			nameHubs(a.hubs, f.Key.Src, f.Name)
		}
		// A child's key is only a digest by now, so it is judged by its name alone.
		if f.Rule.Role != mapping.Child {
			a.addKey(f)
		}
		a.watch(f.Links)
		a.watch(f.Children)
		a.watch(f.Access.Grants)
	}
}

func (a *keyAudit) addKey(f *mapping.Fact) {
	switch parts := a.parts[f.Rule.Index]; {
	case len(parts) == 1 && parts[0].Rank:
		a.scratch = strconv.AppendInt(a.scratch[:0], f.Key.Rank, 10)
		parts[0].values.Add(a.scratch)
	case len(parts) == 1:
		parts[0].values.Add(f.Name)
	default:
		rest := f.Name
		for i := range parts {
			a.scratch, rest = identity.CutPart(a.scratch[:0], rest)
			parts[i].values.Add(a.scratch)
		}
	}
}

// doubt is the gravest that any of the part's fields raises.
func (p *part) doubt() (gravest suspect.Doubt) {
	for _, field := range p.Fields {
		gravest = max(gravest, p.values.Doubt(field))
	}
	return gravest
}

func (p *part) role() string {
	if p.Rank {
		return "rank"
	}
	return "key"
}

func element(rule *mapping.Rule) string {
	if rule.Label.Edge {
		return "edge"
	}
	return "vertex"
}
