package targettest

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Memory is a target that lives in the process. Like a cluster it has several
// partitions, and stores an edge as two halves, each with its own end. Reads
// come in a fixed order, so that a seeded test repeats.
type Memory struct {
	mu     sync.Mutex
	exists bool
	space  model.Space
	tables map[string]*table
}

// A table's label and rows are replaced, never changed, so clones share them.
type table struct {
	label *model.Label
	// halves maps encoded keys to rows. A vertex has only an Out half.
	halves [2]map[string]model.Row
}

const defaultPartitions = 4

// NewMemory returns a target whose space does not exist yet.
func NewMemory() *Memory { return &Memory{tables: map[string]*table{}} }

// Describe implements target.Target.
func (m *Memory) Describe(ctx context.Context) (*model.Schema, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	schema := &model.Schema{Exists: m.exists, Space: m.space}
	for _, name := range slices.Sorted(maps.Keys(m.tables)) {
		schema.Labels = append(schema.Labels, asStored(m.tables[name].label))
	}
	return schema, ctx.Err()
}

// asStored returns a copy of l as a target describes it.
func asStored(l *model.Label) *model.Label {
	stored := *l
	stored.Columns = slices.Clone(l.Columns)
	for i := range stored.Columns {
		if typ := &stored.Columns[i].Type; typ.Kind == model.JSON {
			typ.Kind = model.String
		}
	}
	return &stored
}

// Prepare implements target.Target.
func (m *Memory) Prepare(ctx context.Context, space model.Space, labels []*model.Label) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.exists {
		m.exists, m.space = true, withPartitions(space)
	}
	for _, l := range labels {
		t := m.tables[l.Name]
		if t == nil {
			m.tables[l.Name] = &table{label: asStored(l), halves: [2]map[string]model.Row{{}, {}}}
			continue
		}
		grown := asStored(t.label)
		for _, c := range l.Columns {
			if grown.Column(c.Name) < 0 {
				grown.Columns = append(grown.Columns, c)
			}
		}
		t.label = grown
	}
	return ctx.Err()
}

func withPartitions(space model.Space) model.Space {
	if space.Partitions == 0 {
		space.Partitions = defaultPartitions
	}
	return space
}

// Traits implements target.Target.
func (m *Memory) Traits(space model.Space) target.Traits {
	space = withPartitions(space)
	return target.Traits{
		Partitions: space.Partitions,
		Partition:  func(id model.ID) int { return partitionOf(space, id) },
		BatchRows:  256,
		BatchBytes: 1 << 20,
		Workers:    2,
		Halves:     true,
	}
}

func partitionOf(space model.Space, id model.ID) int {
	return int(crc32.ChecksumIEEE(id) % uint32(space.Partitions))
}

// endOf returns the vertex with which one side of a row is stored.
func endOf(key model.Key, side target.Side) model.ID {
	if side == target.In {
		return key.Dst
	}
	return key.Src
}

// table finds l, and holds the caller to its side of the contract.
func (m *Memory) table(l *model.Label) (*table, error) {
	t := m.tables[l.Name]
	if t == nil || t.label.Edge != l.Edge {
		return nil, fmt.Errorf("there is no %s %q", kindOf(l), l.Name)
	}
	for i, c := range l.Columns {
		if t.label.Column(c.Name) != i {
			return nil, fmt.Errorf("column %d of %q is not %q", i, l.Name, c.Name)
		}
	}
	return t, nil
}

func (t *table) sides() []target.Side {
	if t.label.Edge {
		return []target.Side{target.Out, target.In}
	}
	return []target.Side{target.Out}
}

// Write implements target.Target.
func (m *Memory) Write(ctx context.Context, b *target.Batch) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return m.WriteSome(b, func(Half) bool { return true })
}

// Half is a vertex's row, or one side of an edge.
type Half struct {
	Key       model.Key
	Side      target.Side
	Partition int
}

// WriteSome applies b to the halves that lands picks, as a failed write may.
// lands must not call m.
func (m *Memory) WriteSome(b *target.Batch, lands func(Half) bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	t, err := m.table(b.Label)
	if err != nil {
		return err
	}
	seen := make(map[string]bool, len(b.Changes))
	for _, c := range b.Changes {
		key := string(model.AppendKey(nil, c.Key))
		if seen[key] {
			return fmt.Errorf("%s %s is twice in one batch", b.Label.Name, m.space.FormatKey(c.Key))
		}
		seen[key] = true
		for _, side := range t.sides() {
			if !lands(Half{Key: c.Key, Side: side, Partition: partitionOf(m.space, endOf(c.Key, side))}) {
				continue
			}
			if err := t.apply(t.halves[side], key, b, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *table) apply(rows map[string]model.Row, key string, b *target.Batch, c target.Change) error {
	stored, exists := rows[key]
	width := len(b.Label.Columns)
	switch {
	case b.Mode == target.Delete:
		delete(rows, key)
		return nil
	case b.Mode == target.Create && exists:
		return nil
	case b.Mode != target.Patch:
		stored = nil
	case !exists && c.NeedsRow(), exists && len(c.Expect) > 0 && !meets(stored, c.Expect.Values(nil, width)):
		return nil
	}
	merged := stored.Values(nil, len(t.label.Columns))
	for i, v := range c.Row.Values(nil, width) {
		if v.Form != model.Unset {
			merged[i] = v
		}
	}
	for i, column := range t.label.Columns {
		if column.NotNull && !merged[i].Given() {
			return &target.Error{Class: target.BadRow, Err: fmt.Errorf("%s.%s cannot be null", t.label.Name, column.Name)}
		}
	}
	rows[key] = values(merged...)
	return nil
}

func meets(stored model.Row, expect []model.Value) bool {
	for i, v := range expect {
		if v.Form != model.Unset && !v.Equal(stored.At(i)) {
			return false
		}
	}
	return true
}

// Get implements target.Target.
func (m *Memory) Get(ctx context.Context, label *model.Label, keys []model.Key, visit target.Visit) error {
	if len(keys) > target.ReadKeys {
		return fmt.Errorf("a read names %d keys", len(keys))
	}
	return m.read(ctx, label, target.Out, visit, func(map[string]model.Row) []string {
		encoded := make([]string, len(keys))
		for i, key := range keys {
			encoded[i] = string(model.AppendKey(nil, key))
		}
		return encoded
	})
}

// Edges implements target.Target.
func (m *Memory) Edges(ctx context.Context, label *model.Label, ids []model.ID, side target.Side, visit target.Visit) error {
	if len(ids) > target.ReadKeys {
		return fmt.Errorf("a read names %d vertices", len(ids))
	}
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[string(id)] = true
	}
	return m.read(ctx, label, side, visit, func(rows map[string]model.Row) []string {
		var keys []string
		for key := range rows {
			if wanted[string(endOf(model.DecodeKey([]byte(key)), side))] {
				keys = append(keys, key)
			}
		}
		slices.Sort(keys)
		return keys
	})
}

// Scan implements target.Target. It lists edges by their Out halves.
func (m *Memory) Scan(ctx context.Context, label *model.Label, visit target.Visit) error {
	return m.read(ctx, label, target.Out, visit, allKeys)
}

// Arrivals implements target.HalfLister.
func (m *Memory) Arrivals(ctx context.Context, label *model.Label, visit target.Visit) (whole bool, err error) {
	return true, m.read(ctx, label, target.In, visit, allKeys)
}

func allKeys(rows map[string]model.Row) []string { return slices.Sorted(maps.Keys(rows)) }

// Empty implements target.Target.
func (m *Memory) Empty(ctx context.Context, label *model.Label) (bool, error) {
	return target.EmptyByScan(ctx, m, label)
}

// read visits the rows that choose names, with no lock held. It wipes each row
// after its visit, which shows up a caller that keeps one.
func (m *Memory) read(ctx context.Context, label *model.Label, side target.Side, visit target.Visit, choose func(map[string]model.Row) []string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	found, err := m.collect(label, side, choose)
	if err != nil {
		return err
	}
	for _, c := range found {
		if err := visit(c.Key, c.Row); err != nil {
			return err
		}
		takeBack(&target.Batch{Changes: []target.Change{c}})
	}
	return nil
}

func (m *Memory) collect(label *model.Label, side target.Side, choose func(map[string]model.Row) []string) ([]target.Change, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t, err := m.table(label)
	if err != nil {
		return nil, err
	}
	var found []target.Change
	for _, key := range choose(t.halves[side]) {
		if row, ok := t.halves[side][key]; ok {
			found = append(found, target.Change{Key: model.DecodeKey([]byte(key)), Row: values(row.Values(nil, len(label.Columns))...)})
		}
	}
	return found, nil
}

// Count implements target.Counter.
func (m *Memory) Count(ctx context.Context, labels []*model.Label) (map[string]int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := map[string]int64{}
	for _, l := range labels {
		t, err := m.table(l)
		if err != nil {
			return nil, err
		}
		counts[l.Name] = int64(len(t.halves[target.Out]))
	}
	return counts, ctx.Err()
}

// Close implements target.Target. The graph stays usable.
func (m *Memory) Close() error { return nil }
