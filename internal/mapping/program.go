// Package mapping turns records into facts: typed, checked rows with their ids.
// It decides nothing that needs a second record or the graph.
package mapping

import (
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
)

// Program is a job bound to the schema of its target. It is not changed by use.
type Program struct {
	Name string
	// Digest changes whenever the job or the schema could change any fact. It is
	// the same before and after the schema is created, and holds no secret.
	Digest string
	// Space is the target's, or the one to create.
	Space   model.Space
	Labels  []*Label
	Rules   []*Rule
	Sources []Source

	job *job.Job
	// plans has an entry for each source, and fields one for each use of a field.
	plans  []*sourcePlan
	fields []*field
	// keys say how the `key` command makes the ids of each tag.
	keys map[string]tagKey
}

// Source is what the engine needs to know of one of the job's sources.
type Source struct {
	// Name is the path or address for messages. It holds no secret.
	Name          string
	AcceptRejects int64
}

// Label is a tag or edge type that the job writes or that an end names.
type Label struct {
	// The stored columns come first, in their stored types, then the new ones.
	model.Label
	// Index is the position in Program.Labels.
	Index int
	// Exists and StoredColumns say how much of it the target has already.
	Exists        bool
	StoredColumns int
	// Written is false for a tag that only ends name, and that gets no stubs.
	Written bool
	// Rules are those that write it, which a tag that only gets stubs has none of.
	Rules []*Rule
	// Public is the column that access sets, or -1.
	Public int
}

// Role is the part that a Rule plays in a record.
type Role uint8

// The roles. Vertex and Edge stand at the top of a source; the rest are owned.
const (
	Vertex Role = iota
	Edge
	Link
	Child
	// ChildEdge joins a parent to its Child. It has no props.
	ChildEdge
	// Grant joins a record or a child to an account or a team. Its To end makes
	// stubs.
	Grant
)

// WriteMode is a mapping's `write`.
type WriteMode uint8

// The write modes.
const (
	Upsert WriteMode = iota
	Replace
	Create
	// Update is Upsert for keys that exist, and a reject for the others.
	Update
)

// Duplicates is a mapping's rule for records with one key that differ.
type Duplicates uint8

// The rules. Latest, when set, is compared first, and its ties go to the later
// record unless the rule is KeepFirst.
const (
	RejectAll Duplicates = iota
	KeepFirst
	KeepLast
)

// Mirror says what a mapping owns beyond its records.
type Mirror uint8

// The kinds of mirror.
const (
	NoMirror Mirror = iota
	// MirrorAll owns the whole label. The owned rules of a mirror have it too.
	MirrorAll
	// MirrorFrom owns the edges of each `from` key seen.
	MirrorFrom
)

// Dangling is what becomes of an edge whose end is not in the graph.
type Dangling uint8

// The policies.
const (
	RejectDangling Dangling = iota
	StubDangling
	AllowDangling
	// CountDangling is AllowDangling, but the report counts such edges.
	CountDangling
)

// MergeOp is how a prop combines with its stored value.
type MergeOp uint8

// The merge operations.
const (
	MergeMax MergeOp = iota
	MergeMin
	MergeAdd
)

// Merge is a prop with `merge`.
type Merge struct {
	Column int
	Op     MergeOp
}

// Condition is a compiled `when`.
type Condition struct {
	// Columns are the stored columns that it reads.
	Columns []int
	// Holds may be called concurrently.
	Holds func(stored model.Row) (bool, error)
}

// Rule is one mapping of the job: a vertex, edge, link, child or kind of grant.
type Rule struct {
	// Index is the position in Program.Rules, which is the job file's order.
	Index  int
	Source int
	// Place is the mapping's file and line, for messages.
	Place string
	Role  Role
	Label *Label
	// Columns are those that the rule's rows set, in ascending order.
	Columns []int
	// Namespace is that of the vertex, or of an edge's From end.
	Namespace string
	// Recipe spells how the ids, or the ends and rank, are made. It is stored in
	// the graph and shown to people, and changes only if the ids could.
	Recipe string

	Write      WriteMode
	Latest     []int
	Duplicates Duplicates
	Merges     []Merge
	When       *Condition
	Mirror     Mirror
	// Deletes is true if the rule can give a Delete fact.
	Deletes bool
	// KeepEdges leaves the job's edges to a vertex that the rule deletes.
	KeepEdges bool

	// From and To are set for every kind of edge. An owned edge's From is its
	// owner, whose id the engine fills in.
	From, To *End
	Dangling Dangling
	// Ranked is true for edges that `key` or `rank` tells apart.
	Ranked bool

	// What a Vertex or Child owns. Grants are the same rules for a record and
	// for all its children; they are empty when it has no access.
	Links, Children, Grants []*Rule
	// Owning is a Child's ChildEdge.
	Owning *Rule
	// Depth is 0 at the top of a source, 1 for its children and their
	// ChildEdges, and so on.
	Depth int
	// Access is true for a record with `access`, and for its children.
	Access bool
}

// Top reports whether the rule stands at the top of a source, and is not owned.
func (r *Rule) Top() bool { return r.Role == Vertex || r.Role == Edge }

// End is one end of an edge.
type End struct {
	// Tags are those that the vertex may have: one, or several with By. For an
	// end that names no tag they are all the tags of the job and the space.
	Tags      []*Label
	Namespace string
	// By is true when the vertex is found through an alias, not by its key.
	By bool
}
