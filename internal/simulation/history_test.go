package simulation

// A history is plain data whose zero values are the simplest, so that it can be
// shrunk field by field.
type history struct {
	Job   jobSpec
	Steps []step
}

// The sources that a job may have, and the tag or edge type that each loads.
const (
	docs   = iota // Doc, with links, children and access
	people        // Person
	knows         // KNOWS, from a Person
	extras        // one more prop of Doc
	sourceCount
)

var (
	sourceNames  = [sourceCount]string{"docs", "people", "knows", "extras"}
	sourceLabels = [sourceCount]string{"Doc", "Person", "KNOWS", "Doc"}
	// edgeSources has the edge types that take a source's `dangling`.
	edgeSources = map[string]int{"KNOWS": knows, "LINK": docs, "CITES": docs}
)

type jobSpec struct {
	VID     string
	IntIDs  bool
	Sources [sourceCount]sourceSpec
	// Partitions is one less than their number.
	Partitions int
	// Prompt is a target on which no write lands late.
	Prompt bool
}

func (j *jobSpec) needsEnds(label string) bool {
	source, found := edgeSources[label]
	return found && j.Sources[source].Dangling != "allow"
}

type sourceSpec struct {
	On, CSV                     bool
	Mirror, Duplicates, Write   string
	Latest, Delete, Where, When bool
	Max, Min, Add               bool
	// Dangling is for the source's edges or links.
	Dangling string

	// For knows.
	ToDoc, Ranked bool
	// For docs.
	Links, By                               bool
	Children, ByContent, Nested, ChildLinks bool
	Users, Teams, Public                    bool
}

func (s *sourceSpec) access() bool { return s.Users || s.Teams || s.Public }

func (s *sourceSpec) merges() bool { return s.Max || s.Min || s.Add }

// frozen is the stored value at which a job's `when` is false.
const frozen = 2

// A record has every field. Its source's spec says which are written and read.
// Keys are numbers from 0, which each tag spells in a range of its own.
type record struct {
	Key, To, Rank           int
	Version, Value, Amount  int
	Links, Users, Teams     []int
	Parts                   []part
	Public, Deleted, Hidden bool

	BadValue, BadAccess, Keyless, Malformed bool
}

type part struct {
	Body  int
	Notes []int
	Links []int
}

type input [sourceCount][]record

// A step is something that happens between runs, and then a run.
type step struct {
	// Wait outlasts the late window.
	Wait bool `json:",omitempty"`
	// State is what happens to the state folder, and Graph to the graph. Pick
	// chooses the file, byte or tag.
	State string `json:",omitempty"`
	Graph string `json:",omitempty"`
	Pick  int    `json:",omitempty"`

	Input input `json:"-"`
	// Again takes the input of the step before.
	Again bool `json:",omitempty"`
	// Guard is the one guard that is not lifted.
	Guard       string `json:",omitempty"`
	OtherFolder bool   `json:",omitempty"`
	Full        bool   `json:",omitempty"`
	Workers     int    `json:",omitempty"`
	BatchRows   int    `json:",omitempty"`
	MemoryBytes int    `json:",omitempty"`
	Verify      bool   `json:",omitempty"`

	Faults []fault `json:",omitempty"`
}

// What can happen to the state folder and to the graph, and the guards.
const (
	stateLost    = "lost"
	stateOneLost = "one file lost"
	stateCut     = "cut"
	stateFlipped = "bit flipped"

	spaceCleared = "cleared"
	spaceDropped = "dropped"
	tagRecreated = "tag re-created"

	guardDeletes = "deletes"
	guardRejects = "rejects"
)

// A fault strikes at a run's write number At, from 0.
type fault struct {
	Kind string
	At   int
	// Lands has a bit for each partition on which the write takes effect at once,
	// or which loses its tail.
	Lands int `json:",omitempty"`
	// Late is the number of calls after which the write lands, unless the late
	// window closes first. Zero is never.
	Late int `json:",omitempty"`
	// Input is what an overlapping run loads.
	Input input `json:"-"`
}

// The kinds of fault.
const (
	transient  = "transient"
	unanswered = "unanswered"
	fatal      = "fatal"
	outage     = "outage"
	killed     = "killed"
	lostTail   = "lost tail"
	overlap    = "overlap"
	brokenRead = "broken read" // At counts reads
)

// normalize takes out the combinations that a job may not have, and those whose
// result the design leaves open.
func (j *jobSpec) normalize() {
	d, p, k, x := &j.Sources[docs], &j.Sources[people], &j.Sources[knows], &j.Sources[extras]
	if !p.On && !k.On {
		d.On = true
	}
	for i := range j.Sources {
		s := &j.Sources[i]
		if !s.On {
			*s = sourceSpec{}
		}
		if s.Latest {
			s.Duplicates = ""
		}
		s.Add = s.Add && s.Latest
		if s.Write == "create" || !s.Latest && s.Duplicates == "" {
			s.Max, s.Min, s.Add = false, false, false
		}
		s.When = s.When && s.Write != "create"
	}
	if j.IntIDs && j.VID == "hash128" {
		j.IntIDs = false
	}
	d.Children = d.Children && (!j.IntIDs || j.VID != "key")
	d.Nested, d.ChildLinks = d.Nested && d.Children && !d.CSV, d.ChildLinks && d.Children && !d.CSV
	// A repeated part and a part's note would both have the key DOC#MD5#1.
	d.Nested = d.Nested && (!d.ByContent || j.VID != "key")
	d.By = d.By && d.Links && p.On
	if d.By {
		d.Dangling = ""
	}
	k.ToDoc = k.ToDoc && d.On && (k.Dangling != "stub" || d.Write != "create" && !d.When)
	if d.Dangling == "stub" || k.Dangling == "stub" {
		p.Write, p.When = "", false
	}
	if !p.On {
		// Without people, only stubs give the tag Person.
		for _, s := range []*sourceSpec{d, k} {
			if s.On && s.Dangling == "" {
				s.Dangling = "allow"
			}
		}
		if d.Dangling != "stub" || !d.Links && !d.ChildLinks {
			d.Dangling = "allow"
		}
	}
	if !d.On || d.Mirror != "" || d.Delete || d.Write != "" || d.When {
		*x = sourceSpec{}
	}
}
