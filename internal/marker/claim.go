package marker

import (
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
)

// Claim is what a job does with one label.
type Claim struct {
	// Recipes say how each of the job's mappings makes the label's ids. They stay
	// when the job stops writing it.
	Recipes []string `json:"recipes,omitempty"`
	// Stubs are the recipes of a tag of which the job only makes stubs.
	Stubs []string `json:"stubs,omitempty"`
	// Rekeying is true while old and new ids may both be in the graph.
	Rekeying bool `json:"rekeying,omitempty"`
	// Tombstones is true once the job may have left any.
	Tombstones bool `json:"tombstones,omitempty"`
	// Inherited is true if the label had rows of other writers, and the job has not
	// mirrored it since.
	Inherited bool `json:"inherited,omitempty"`
	// Public is the prop that the job's access sets, or once did.
	Public string `json:"public,omitempty"`
	// Access names the props and edges that hold the access of the tag's records and
	// of their children. It stays when the job stops loading those records.
	Access []string `json:"access,omitempty"`

	// Writes holds the namespaces of the vertices, or edge sources, it writes.
	Writes []string `json:"writes,omitempty"`
	// Owns holds the namespaces whose vertices own their edges of this type.
	Owns []string `json:"owns,omitempty"`
	// Mirror is true if the job owns the whole label.
	Mirror bool `json:"mirror,omitempty"`
	// Strays are the ids of vertices that were deleted while another request or run
	// could still write them, or edges to them.
	Strays []model.ID `json:"strays,omitempty"`
	// Withheld are the ids of rows that an unfinished run made private, and that
	// `write: create` or `when` would keep so.
	Withheld []model.ID `json:"withheld,omitempty"`
	// Files is how many files with records the mirror last had.
	Files int `json:"files,omitempty"`
}

// Clashes reports whether one of the two would delete what the other writes.
func (c *Claim) Clashes(other *Claim) bool { return c.takes(other) || other.takes(c) }

func (c *Claim) takes(other *Claim) bool {
	return slices.ContainsFunc(other.Writes, func(namespace string) bool {
		return c.Mirror || slices.Contains(c.Owns, namespace)
	})
}
