// Package report holds what a run found and did, as the command prints it and
// the library returns it.
package report

// Report is the outcome of a run. Its JSON is a documented interface: fields
// are only ever added.
type Report struct {
	Job string `json:"job"`
	Records
	Elements
	// Revoked counts the grants removed and the rows that stopped being public.
	Revoked int64 `json:"revoked"`
	// HeldDeletes counts the mirror deletes that a reject or a guard held back.
	HeldDeletes int64 `json:"held_deletes"`
	// Ignored counts source changes that `write: create`, `when` or a newer
	// stored version kept out.
	Ignored int64 `json:"ignored"`
	// Conflicts counts the keys whose differing records a rule settled.
	Conflicts int64 `json:"conflicts"`
	// Dangling counts the edges with an absent end, whatever became of them.
	Dangling int64 `json:"dangling"`
	// Sent counts the rows that the target acknowledged.
	Sent int64 `json:"sent"`
	// SlowRows counts the changes that need a statement of their own.
	SlowRows int64 `json:"slow_rows"`
	// UnacceptedRejects counts the rejects of sources that have more than their
	// accept_rejects.
	UnacceptedRejects int64  `json:"unaccepted_rejects"`
	RejectsFile       string `json:"rejects_file"`

	Labels  map[string]*Label `json:"labels"`
	Sources []Source          `json:"sources"`

	// Differences is set by verify and check.
	Differences *Differences `json:"differences,omitempty"`
	// Degrees is set by check: the vertices with the most edges, highest first.
	Degrees []Degree `json:"degrees,omitempty"`
	// Examples holds the first few changes, differences and rejects of each kind.
	Examples []Example `json:"examples,omitempty"`
	// Guards holds the message of each guard that stops, or would stop, the run.
	Guards   []string `json:"guards,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Skipped is true when identical inputs made parsing needless.
	Skipped bool    `json:"skipped"`
	Seconds float64 `json:"seconds"`
}

// Records counts records. Read is the sum of the others.
type Records struct {
	Read       int64 `json:"read"`
	Loaded     int64 `json:"loaded"`
	Filtered   int64 `json:"filtered"`
	Duplicates int64 `json:"duplicates"`
	Rejected   int64 `json:"rejected"`
}

// Add adds other to r.
func (r *Records) Add(other Records) {
	r.Read += other.Read
	r.Loaded += other.Loaded
	r.Filtered += other.Filtered
	r.Duplicates += other.Duplicates
	r.Rejected += other.Rejected
}

// Elements counts vertices and edges.
type Elements struct {
	Created   int64 `json:"created"`
	Updated   int64 `json:"updated"`
	Unchanged int64 `json:"unchanged"`
	Deleted   int64 `json:"deleted"`
}

// Add adds other to e.
func (e *Elements) Add(other Elements) {
	e.Created += other.Created
	e.Updated += other.Updated
	e.Unchanged += other.Unchanged
	e.Deleted += other.Deleted
}

// Changes is how many elements are written or deleted.
func (e Elements) Changes() int64 { return e.Created + e.Updated + e.Deleted }

// Label holds the figures of one tag or edge type. Read, Rejected and
// Duplicates count what the records say about this label.
type Label struct {
	Edge       bool  `json:"edge"`
	Read       int64 `json:"read"`
	Rejected   int64 `json:"rejected"`
	Duplicates int64 `json:"duplicates"`
	Elements
	// Stored is the target's own count, from verify --counts.
	Stored *int64 `json:"stored,omitempty"`
}

// Source holds the figures of one source.
type Source struct {
	Name string `json:"name"`
	Records
}

// Differences counts how the graph departs from the sources.
type Differences struct {
	Missing   int64 `json:"missing"`
	Different int64 `json:"different"`
	Extra     int64 `json:"extra"`
	HalfEdges int64 `json:"half_edges"`
	Indexes   int64 `json:"index_entries"`
	// Counts is the number of labels whose count is not the source's.
	Counts   int64 `json:"counts"`
	Repaired int64 `json:"repaired"`
}

// Left is how many differences the graph still has.
func (d *Differences) Left() int64 {
	return d.Missing + d.Different + d.Extra + d.HalfEdges + d.Indexes + d.Counts - d.Repaired
}

// Degree counts a vertex's edges of one type and direction.
type Degree struct {
	VID string `json:"vid"`
	// Key is the vertex's key as the edges' records spell it, if they do.
	Key  string `json:"key,omitempty"`
	Edge string `json:"edge"`
	// Direction is "out" or "in".
	Direction string `json:"direction"`
	Edges     int64  `json:"edges"`
}

// Example is one change, difference or reject.
type Example struct {
	// Kind is create, update, delete, revoke or reject; from verify, missing,
	// different, extra, half edge, index or count.
	Kind  string `json:"kind"`
	Label string `json:"label,omitempty"`
	// Key is the id, or the edge's ids and rank.
	Key string `json:"key,omitempty"`
	// Place is the file and line of the record, if there is one.
	Place  string `json:"place,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Reject is one line of the rejects file.
type Reject struct {
	Source string `json:"source"`
	Line   int64  `json:"line"`
	Reason string `json:"reason"`
	Text   string `json:"text"`
	// TextBase64 holds the exact bytes when they are not valid UTF-8.
	TextBase64 []byte `json:"text_base64,omitempty"`
	// Dangling is true when the record only waits for a vertex.
	Dangling bool `json:"dangling,omitempty"`
}

// Stage is the part of a run that is under way.
type Stage string

// The stages, in order.
const (
	Reading Stage = "reading"
	// Listing reads a whole label of the graph, where the state does not know it.
	Listing   Stage = "listing"
	Comparing Stage = "comparing"
	// Preparing creates what the schema lacks, and waits until it can be used.
	Preparing Stage = "preparing"
	Writing   Stage = "writing"
)

// Progress is how far a Stage has come: bytes while Reading, then elements.
type Progress struct {
	Stage Stage
	// Total is 0 when it is not known.
	Done, Total int64
	// Records is how many have been read so far.
	Records int64
}
