// Package idemgraph makes a graph database hold what a Go program's records say.
// Run a connector twice, kill it half-way or lose its state: the graph comes out
// the same, and only what changed is sent.
//
// A connector is structs with tags, an iterator for each, and a [Job]:
//
//	type Case struct {
//		Ref      string    `graph:"ref,key"`
//		Subject  string    `graph:"subject"`
//		Updated  time.Time `graph:"updated,version"`
//		Customer string    `graph:"customer,link=OPENED_BY,to=Customer"`
//		Messages []Message `graph:"messages,child=HAS_MESSAGE,to=Message"`
//		Teams    []string  `graph:"teams,teams"`
//	}
//
//	job := idemgraph.Job{Name: "support", Sources: []idemgraph.Source{
//		idemgraph.Vertices("Customer", customers, nil),
//		idemgraph.Vertices("Case", cases, nil),
//	}}
//	report, err := job.Apply(ctx, nil)
//
// The engine is that of the idemgraph command, so ids, rules and reports are the
// same as a job file's. The package prints nothing.
//
// # Tags
//
// A tag is `graph:"name,option,..."`, and an empty name is the field's own.
// Fields with no tag are not read, except that an embedded struct's count as the
// outer one's. A field with no option is a prop.
//
//	key                a part of the key, and a prop
//	version            a prop: of records with one key the highest wins, across runs too
//	delete             a bool that is true in a record that deletes its key
//	link=TYPE,to=TAG   a key or a slice of keys: edges that belong to the record
//	link=TYPE          a struct or a slice of them, each an edge with no from field
//	child=TYPE,to=TAG  a struct or a slice of them: vertices that belong to the record
//	users, teams       a name or a slice of names: who may see the record and its children
//	public             a bool that is true if everybody may; it sets the prop public
//	from=TAG, to=TAG   in an edge, a part of the key of that end
//	rank               in an edge, an integer that tells parallel edges apart, and a prop
//
// An edge with key fields has their hash as its rank. A child with key fields is
// known by them, and otherwise by its position. These options refine the others:
//
//	nostore            with key or rank: do not make it a prop
//	dangling=stub      with link: make a missing end; or allow, or reject (default)
//	type=date          the column's type, as in a job file
//	truncate           allow a loss, such as the nanoseconds of a time
//	omitzero           read the zero value as null
//
// # Values
//
// Strings, bools and numbers have the column type of their size, [time.Time] is a
// datetime, [time.Duration] a duration and an [encoding.TextMarshaler] a string.
// With type=json any value is stored as JSON. A nil pointer and the zero time are
// null. A link whose key is null or empty is no link. A value that does not fit
// its column is never cut: its record is a reject.
//
// # Errors
//
// [*TypeError] and [*GuardError] match [ErrRefused], as does all else that needs a
// change before it can succeed. [*SourceError] wraps the error of an iterator,
// [*RejectError] ends a run that left records out, and [ErrDifferent] comes from
// Verify. A cancelled run returns its context's error.
package idemgraph
