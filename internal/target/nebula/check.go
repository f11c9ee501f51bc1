package nebula

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
)

const maxNameBytes = 4096

func checkNames(labels []*model.Label) error {
	for _, label := range labels {
		if err := checkName("label", label.Name); err != nil {
			return err
		}
		if err := CheckColumns(label); err != nil {
			return err
		}
		for _, column := range label.Columns {
			if err := checkName("prop of "+label.Name, column.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkName refuses the names that not even backticks can carry.
func checkName(what, name string) error {
	if name == "" || len(name) > maxNameBytes || strings.ContainsAny(name, ".\x00") {
		return model.Refusef("NebulaGraph cannot have a %s named %q: a name has 1 to %d bytes and no dot; rename it", what, name, maxNameBytes)
	}
	return nil
}

// keyParts are the names by which storaged is asked for the parts of a key.
var keyParts = []string{"_vid", "_tag", "_src", "_type", "_rank", "_dst"}

// CheckColumns refuses a label that must never be read: storaged takes a column
// with such a name for a part of the key, and aborts if the key has no such part.
func CheckColumns(label *model.Label) error {
	for _, column := range label.Columns {
		if slices.Contains(keyParts, column.Name) {
			return model.Refusef("NebulaGraph cannot read %s.%s, as it keeps that name for keys; drop the column, or use another name", label.Name, column.Name)
		}
	}
	return nil
}

// CheckKey returns a BadRow error unless space can hold key. An id that is too
// long must never be sent: some statements pass it on to storaged, which aborts.
func CheckKey(space model.Space, key model.Key, edge bool) error {
	if err := checkID(space, key.Src); err != nil || !edge {
		return err
	}
	if key.Rank == math.MinInt64 {
		return badRow("NebulaGraph cannot take the rank %d", key.Rank)
	}
	return checkID(space, key.Dst)
}

func checkID(space model.Space, id model.ID) error {
	switch {
	case space.IntIDs && len(id) != 8:
		return badRow("the id %.64q is not a number, but the space has INT64 ids", []byte(id))
	case space.IntIDs:
		return nil
	case len(id) > space.IDBytes:
		return badRow("the id %.64q has %d bytes, but the space holds at most %d", []byte(id), len(id), space.IDBytes)
	case bytes.IndexByte(id, 0) >= 0:
		return badRow("the id %.64q holds a NUL byte", []byte(id))
	}
	return nil
}

// checkValue refuses what the server would change without a word.
func checkValue(column *model.Column, v model.Value) error {
	if column.Type.Kind == model.FixedString && (len(v.Text) > column.Type.Size || bytes.IndexByte(v.Text, 0) >= 0) {
		return badRow("%s: %s would cut the value %.64q", column.Name, column.Type, v.Text)
	}
	return nil
}
