package targettest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Clone returns a graph that holds the same, and goes its own way from here.
func (m *Memory) Clone() *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	clone := &Memory{exists: m.exists, space: m.space, tables: map[string]*table{}}
	for name, t := range m.tables {
		clone.tables[name] = &table{label: t.label, halves: [2]map[string]model.Row{maps.Clone(t.halves[0]), maps.Clone(t.halves[1])}}
	}
	return clone
}

// Restore makes m what backup is, schema included. Restoring NewMemory() drops
// the space.
func (m *Memory) Restore(backup *Memory) {
	backup = backup.Clone()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.exists, m.space, m.tables = backup.exists, backup.space, backup.tables
}

// RestorePartition takes one partition's rows back to those of an earlier
// Clone, as when its last writes are lost. NewMemory() empties the partition.
func (m *Memory) RestorePartition(partition int, backup *Memory) {
	backup = backup.Clone()
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, t := range m.tables {
		for _, side := range t.sides() {
			inside := func(key string, _ model.Row) bool {
				return partitionOf(m.space, endOf(model.DecodeKey([]byte(key)), side)) == partition
			}
			maps.DeleteFunc(t.halves[side], inside)
			if old := backup.tables[name]; old != nil {
				maps.DeleteFunc(old.halves[side], func(key string, row model.Row) bool { return !inside(key, row) })
				maps.Copy(t.halves[side], old.halves[side])
			}
		}
	}
}

// Clear empties the named labels, or all of them if none is named. Their schema
// stays, as when a tag is dropped and created again.
func (m *Memory) Clear(labels ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, t := range m.tables {
		if len(labels) == 0 || slices.Contains(labels, name) {
			clear(t.halves[target.Out])
			clear(t.halves[target.In])
		}
	}
}

// Lines spells every row but the markers, sorted, so that tests can compare
// whole graphs. An edge whose halves disagree has a marked line for each half.
func (m *Memory) Lines() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var lines []string
	for name, t := range m.tables {
		if name == model.MarkerTag {
			continue
		}
		spell := func(side target.Side, key string) string {
			row, ok := t.halves[side][key]
			if !ok {
				return ""
			}
			row = values(row.Values(nil, len(t.label.Columns))...)
			return fmt.Sprintf("%s %s", name, spellRow(m.space, model.DecodeKey([]byte(key)), row))
		}
		for key := range t.halves[target.Out] {
			line := spell(target.Out, key)
			if t.label.Edge && line != spell(target.In, key) {
				line += " (out half)"
			}
			lines = append(lines, line)
		}
		for key := range t.halves[target.In] {
			if line := spell(target.In, key); line != spell(target.Out, key) {
				lines = append(lines, line+" (in half)")
			}
		}
	}
	slices.Sort(lines)
	return lines
}
