package mapping

import (
	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/job"
)

// MaxDepth is the most levels of children that a record may have.
const MaxDepth = 16

// sourcePlan is how the records of one source become facts.
type sourcePlan struct {
	spec   *job.Source
	index  int
	tops   []*plan
	fields []*field
}

// plan is how one Rule makes its facts.
type plan struct {
	*Rule
	line int

	// each, if set, gives the items, which stand at level.
	each  *field
	split []byte
	level int

	where, deletes *formula

	// key is a vertex's, a child's content or an edge's. It may be empty.
	key       keyReader
	namespace *identity.Namespace
	from, to  *endPlan
	rank      *reader
	// watched is true if a vertex's key collides when its template's fields differ.
	watched bool

	row             rowPlan
	aliases         []aliasPlan
	links, children []*plan
	access          *accessPlan

	// holder is the vertex or child to which an owned rule belongs.
	holder *plan
	// twin is equal for the same mapping of two sources, and for what it owns.
	twin string
}

// rowPlan says where the columns of a row come from.
type rowPlan struct {
	label *Label
	// cells has an entry for each column: nil for Unset, or publicCell.
	cells []*reader
}

// publicCell stands for the value that the record's access gives.
var publicCell = &reader{}

func (r *rowPlan) set(column int, cell *reader) {
	r.widen(column + 1)
	r.cells[column] = cell
}

func (r *rowPlan) widen(columns int) {
	for len(r.cells) < columns {
		r.cells = append(r.cells, nil)
	}
}

// endPlan finds one end of an edge.
type endPlan struct {
	*End
	key       keyReader
	namespace *identity.Namespace
	// by has the start of the alias under each of the end's tags.
	by []string
	// stub is nil unless the end makes stubs.
	stub   *rowPlan
	recipe string
}

// aliasPlan gives a vertex the alias for one `by` field.
type aliasPlan struct {
	prefix string
	value  *reader
}

func aliasPrefix(tag, field string) string { return tag + "\x00" + field + "\x00" }

// accessPlan reads who may see a record.
type accessPlan struct {
	grants []*grantPlan
	public *reader
	// publicProp is empty when the job does not declare `public`.
	publicProp string
}

// grantPlan reads the names of the accounts, or of the teams.
type grantPlan struct {
	*plan
	names *reader
	// name is the column of a stub that holds its key.
	name int
}
