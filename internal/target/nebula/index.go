package nebula

import (
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/value"
)

type index struct {
	Name    string
	Columns []string
}

func (t *Target) indexesOf(ctx context.Context, label *model.Label) ([]index, error) {
	rows, err := t.Query(ctx, "SHOW "+keyword(label.Edge)+" INDEXES")
	if err != nil {
		return nil, err
	}
	var indexes []index
	for _, row := range rows {
		if string(row[1].Text) != label.Name {
			continue
		}
		found := index{Name: string(row[0].Text)}
		fields, err := t.Query(ctx, "DESCRIBE "+keyword(label.Edge)+" INDEX "+QuoteName(found.Name))
		if err != nil {
			return nil, err
		}
		for _, field := range fields {
			found.Columns = append(found.Columns, string(field[0].Text))
		}
		indexes = append(indexes, found)
	}
	return indexes, nil
}

// CheckIndexes implements target.IndexChecker, by comparing what LOOKUP finds
// with the rows. It mends missing entries with REBUILD; nothing removes a stale
// one but dropping the index.
//
// LOOKUP chooses an index by its first column. So of those that share it, only
// the one that queries use is checked. Indexes of geography are not checked.
func (t *Target) CheckIndexes(ctx context.Context, label *model.Label, repair bool, report func(target.IndexFault)) error {
	return t.CheckIndexesAgainst(ctx, t, label, repair, report)
}

// CheckIndexesAgainst is CheckIndexes for a driver with its own way to read rows.
func (t *Target) CheckIndexesAgainst(ctx context.Context, graph target.Target, label *model.Label, repair bool, report func(target.IndexFault)) error {
	indexes, err := t.indexesOf(ctx, label)
	if err != nil || len(indexes) == 0 {
		return err
	}
	if label, err = t.describeColumns(ctx, label.Name, label.Edge); err != nil {
		return err
	}
	space, err := t.Space(ctx)
	if err != nil {
		return err
	}
	for _, group := range byFirstColumn(indexes) {
		check := &indexCheck{Target: t, graph: graph, ids: space.Space, seed: maphash.MakeSeed()}
		check.choose(label, group, len(indexes) == 1)
		if value.IsGeography(check.first.Type.Kind) {
			continue
		}
		if err := check.compare(ctx, repair, report); err != nil {
			return err
		}
	}
	return nil
}

func byFirstColumn(indexes []index) [][]index {
	first := func(x index) []string { return x.Columns[:min(len(x.Columns), 1)] }
	var groups [][]index
	for _, x := range indexes {
		i := slices.IndexFunc(groups, func(group []index) bool { return slices.Equal(first(group[0]), first(x)) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], x)
	}
	return groups
}

// indexCheck compares a label with indexes that share their first column.
type indexCheck struct {
	*Target
	// graph reads the rows.
	graph target.Target
	ids   model.Space
	names []string
	// indexed is the label with only the columns of the first index.
	indexed *model.Label
	// read has the label's columns up to the last of those, as reads require.
	read  *model.Label
	first model.Column
	// filtered is true if LOOKUP needs a condition to choose these indexes. No
	// condition matches null.
	filtered bool

	seed maphash.Seed
	// rows holds a sorted hash of the key and indexed values of each row, and
	// found says which of them have an entry.
	rows    []uint64
	found   []bool
	scratch []byte
}

// choose sets the check on a group of indexes, which may be alone on its label.
func (c *indexCheck) choose(label *model.Label, group []index, alone bool) {
	c.indexed, c.read = &model.Label{Name: label.Name, Edge: label.Edge}, &model.Label{Name: label.Name, Edge: label.Edge}
	for _, index := range group {
		c.names = append(c.names, index.Name)
	}
	for _, name := range group[0].Columns {
		if i := label.Column(name); i >= 0 {
			c.indexed.Columns = append(c.indexed.Columns, label.Columns[i])
			c.read.Columns = label.Columns[:max(len(c.read.Columns), i+1)]
		}
	}
	if len(c.indexed.Columns) > 0 {
		c.first, c.filtered = c.indexed.Columns[0], !alone
	}
}

func (c *indexCheck) compare(ctx context.Context, repair bool, report func(target.IndexFault)) error {
	err := c.scan(ctx, func(key model.Key, row model.Row) error {
		// graphd holds all that a LOOKUP finds.
		if c.rows = append(c.rows, c.hash(key, row)); len(c.rows) > c.limits.rows(c.indexed) {
			return fmt.Errorf("%w: it has more than %d rows", target.ErrUncheckable, c.limits.rows(c.indexed))
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(c.rows)
	c.found = make([]bool, len(c.rows))
	name, noun := strings.Join(c.names, " or "), keyword(c.indexed.Edge)
	stale := fmt.Sprintf("a stale entry, which only dropping the index removes: run SHOW CREATE %[1]s INDEX %[2]s, DROP %[1]s INDEX %[2]s, "+
		"the statement that the first gave, and after two heartbeats REBUILD %[1]s INDEX %[2]s", noun, QuoteName(c.names[0]))
	err = c.findStale(ctx, func(key model.Key) { report(target.IndexFault{Index: name, Key: key.Clone(), Problem: stale}) })
	if err != nil || !slices.Contains(c.found, false) {
		return err
	}
	quoted := make([]string, len(c.names))
	for i, name := range c.names {
		quoted[i] = QuoteName(name)
	}
	rebuild := "REBUILD " + noun + " INDEX " + strings.Join(quoted, ", ")
	missing := "a missing entry, which this adds: " + rebuild
	if repair {
		if err := c.submit(ctx, rebuild); err != nil {
			return err
		}
		missing = "a missing entry"
	}
	return c.scan(ctx, func(key model.Key, row model.Row) error {
		if i, ok := slices.BinarySearch(c.rows, c.hash(key, row)); ok && !c.found[i] {
			report(target.IndexFault{Index: name, Key: key.Clone(), Problem: missing, Mended: repair})
		}
		return nil
	})
}

// scan visits the rows that LOOKUP ought to find.
func (c *indexCheck) scan(ctx context.Context, visit target.Visit) error {
	return c.graph.Scan(ctx, c.read, c.onlyIndexed(func(key model.Key, row model.Row) error {
		if v := row.At(0); c.filtered && (!v.Given() || v.Form == model.Real && math.IsNaN(v.Float())) {
			return nil
		}
		return visit(key, row)
	}))
}

// onlyIndexed cuts the rows that are read down to the indexed columns.
func (c *indexCheck) onlyIndexed(visit target.Visit) target.Visit {
	var cut model.Row
	return func(key model.Key, row model.Row) error {
		cut = cut[:0]
		for _, column := range c.indexed.Columns {
			cut = cut.Append(row.At(c.read.Column(column.Name)))
		}
		return visit(key, cut)
	}
}

// findStale reads the index and marks the rows found. LOOKUP mostly takes values
// from the row and not from the entry, so a stale entry shows as a second one.
func (c *indexCheck) findStale(ctx context.Context, stale func(model.Key)) error {
	// An entry that matches no listed row is stale unless Get finds its row.
	var suspects []target.Change
	settle := func() error {
		var keys []model.Key
		for _, suspect := range suspects {
			keys = append(keys, suspect.Key)
		}
		stored := map[uint64]bool{}
		err := c.graph.Get(ctx, c.read, keys, c.onlyIndexed(func(key model.Key, row model.Row) error {
			stored[c.hash(key, row)] = true
			return nil
		}))
		if err != nil {
			return err
		}
		for _, suspect := range suspects {
			if !stored[c.hash(suspect.Key, suspect.Row)] {
				stale(suspect.Key)
			}
		}
		suspects = suspects[:0]
		return nil
	}
	entries := rowReader{space: c.ids, label: c.indexed, visit: func(key model.Key, row model.Row) error {
		switch i, listed := slices.BinarySearch(c.rows, c.hash(key, row)); {
		case !listed:
			if suspects = append(suspects, target.Change{Key: key.Clone(), Row: slices.Clone(row)}); len(suspects) == target.ReadKeys {
				return settle()
			}
		case c.found[i]:
			stale(key)
		default:
			c.found[i] = true
		}
		return nil
	}}
	for _, lookup := range c.lookups() {
		if err := c.run(ctx, anyHost, &request{text: []byte(lookup), row: entries.read}); err != nil {
			return err
		}
	}
	return settle()
}

// lookups returns the statements that together list the entries, in the layout
// of yield. Joined by OR, they would drop the second entry of a key.
func (c *indexCheck) lookups() []string {
	terms := []string{"id(vertex)"}
	switch {
	case c.indexed.Edge:
		terms = []string{"src(edge)", "dst(edge)", "rank(edge)"}
	case len(c.indexed.Columns) == 0:
		terms = append(terms, "1")
	}
	head := "LOOKUP ON " + QuoteName(c.indexed.Name)
	tail := " YIELD " + strings.Join(append(terms, properties(c.indexed)...), ",")
	if !c.filtered {
		return []string{head + tail}
	}
	var conditions []string
	switch kind := c.first.Type.Kind; kind {
	case model.Bool:
		conditions = []string{"==true", "==false"}
	case model.String, model.FixedString:
		conditions = []string{`>=""`}
	case model.Float, model.Double:
		conditions = []string{">=0.0", "<0.0"}
	default:
		zero := string(appendValue(nil, kind, model.IntValue(0)))
		conditions = []string{">=" + zero, "<" + zero}
	}
	for i, condition := range conditions {
		conditions[i] = head + " WHERE " + properties(c.indexed)[0] + condition + tail
	}
	return conditions
}

func (c *indexCheck) hash(key model.Key, row model.Row) uint64 {
	c.scratch = append(model.AppendKey(c.scratch[:0], key), row...)
	return maphash.Bytes(c.seed, c.scratch)
}
