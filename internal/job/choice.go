package job

// Choice is a type whose values are a few words. Empty is the default.
type Choice interface {
	Choices() []string
}

// VID is how keys become ids.
type VID string

// The id schemes. VIDHash is the default.
const (
	VIDHash    VID = "hash"
	VIDHash128 VID = "hash128"
	VIDKey     VID = "key"
)

// Choices implements Choice.
func (VID) Choices() []string { return []string{"hash", "hash128", "key"} }

// Mirror says what a source owns beyond its records.
type Mirror string

// The kinds of mirror. MirrorFrom applies to edges only.
const (
	MirrorNone Mirror = "false"
	MirrorAll  Mirror = "true"
	MirrorFrom Mirror = "from"
)

// Choices implements Choice.
func (Mirror) Choices() []string { return []string{"true", "false", "from"} }

// Duplicates settles records with one key that differ.
type Duplicates string

// The rules. DuplicatesReject is the default.
const (
	DuplicatesReject Duplicates = "reject"
	DuplicatesFirst  Duplicates = "first"
	DuplicatesLast   Duplicates = "last"
)

// Choices implements Choice.
func (Duplicates) Choices() []string { return []string{"reject", "first", "last"} }

// Write is a write mode.
type Write string

// The write modes. WriteUpsert is the default.
const (
	WriteUpsert  Write = "upsert"
	WriteReplace Write = "replace"
	WriteCreate  Write = "create"
	WriteUpdate  Write = "update"
)

// Choices implements Choice.
func (Write) Choices() []string { return []string{"upsert", "replace", "create", "update"} }

// Dangling is what becomes of an edge whose end is not in the graph.
type Dangling string

// The policies. DanglingReject is the default.
const (
	DanglingReject Dangling = "reject"
	DanglingStub   Dangling = "stub"
	DanglingAllow  Dangling = "allow"
	DanglingCount  Dangling = "count"
)

// Choices implements Choice.
func (Dangling) Choices() []string { return []string{"reject", "stub", "allow", "count"} }

// Merge is how a prop combines with its stored value.
type Merge string

// The merge operations.
const (
	MergeMax Merge = "max"
	MergeMin Merge = "min"
	MergeAdd Merge = "add"
)

// Choices implements Choice.
func (Merge) Choices() []string { return []string{"max", "min", "add"} }
