package mapping

import "github.com/idemgraph/idemgraph/internal/model"

// Status is what a record says about its key.
type Status uint8

// The statuses. Filtered facts are given only by rules with Access or
// MirrorFrom, and only when the key can be read: for MirrorFrom, its From end.
const (
	Put Status = iota
	// Delete has a Row with only the Latest columns set.
	Delete
	// Filtered has a Row like Delete's, with Unset for what cannot be read.
	Filtered
	// Rejected has a readable key, a Reason, and a Row like Filtered's.
	Rejected
	// Malformed is a record that its source could not parse. The key is a guess,
	// good only for revoking access. It has a Reason.
	Malformed
	// Keyless has only a Reason.
	Keyless
)

// Fact is what one rule makes of one record, or of one item under `each`. Its
// memory belongs to the Mapper, and is valid until the next record.
type Fact struct {
	Rule   *Rule
	Status Status
	// Reason names the field, the value, the cause and the cure.
	Reason string

	// Key is incomplete at an end with By, and a Link's Src is nil.
	Key model.Key
	// Name is the key's text: a vertex's key, or an edge's `key`.
	Name []byte
	// Check is a second hash of the namespace and Name, or 0 for an edge with no
	// `key`. Two facts with one Key and different Checks are a collision.
	Check uint64
	// Row has a value for every column of the label, Unset outside Rule.Columns.
	Row model.Row

	From, To EndFact

	// Aliases are the values by which `by` ends can find this vertex.
	Aliases []Alias
	// Links are Put, or Rejected or Keyless at the cost of that link alone.
	// Children are all Put: a bad child rejects its record.
	Links, Children []Fact
	// Access is set at the top of a record, whatever its status. Access that
	// cannot be read is empty, and rejects a record that would be Put.
	Access Access
}

// EndFact is what a record says of an end, besides its id.
type EndFact struct {
	// Name is the end's key text, or the value looked for with By.
	Name []byte
	// Stub and Check describe the vertex to make, under StubDangling only.
	Stub  model.Row
	Check uint64
	// Aliases, with By, has one entry for each of the end's Tags.
	Aliases []Alias
}

// Alias is a hash of a tag, a field and that field's value.
type Alias [16]byte

// Access is who may see a record and its children.
type Access struct {
	// Grants are distinct and in a fixed order. Each has Rule, Key.Dst, Row and To.
	Grants []Fact
	// Public is also in the Label.Public column of the record's and children's rows.
	Public bool
}

// UnseenField is a field that the job names and that no record had.
type UnseenField struct {
	// Label holds what would be lost: the values of Column or, if Column is -1,
	// whole rows: links, children, grants, or the records whose key, `where` or
	// `delete` reads the field.
	Label  *Label
	Column int
	// Err names the field, its line, the nearest right name and `optional`.
	Err error
}
