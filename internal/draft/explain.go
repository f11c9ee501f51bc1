package draft

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/idemgraph/idemgraph/internal/audit/suspect"
	"github.com/idemgraph/idemgraph/internal/model"
)

// unsure starts a comment on what the user should look at.
const unsure = "UNSURE: "

func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

func (t *table) aboutSource() []string {
	about := []string{count(t.Rows+t.Unreadable, "record") + "."}
	if t.Unreadable > 0 {
		about = append(about, fmt.Sprintf("%s%s cannot be read, and will be rejected. The first is %s", unsure, humanize.Comma(t.Unreadable), t.Fault))
	}
	if t.repeats > 0 {
		about = append(about, fmt.Sprintf("%srecords that are equal in every field count as one, which leaves out %s.", unsure, humanize.Comma(t.repeats)))
	}
	if len(t.Unnamed) > 0 {
		about = append(about, fmt.Sprintf("%sno field can name the members %q, so they are left out.", unsure, t.Unnamed))
	}
	return about
}

func (t *table) aboutKey() []string {
	k := t.key
	var about []string
	switch {
	case t.Rows == 0:
		return []string{unsure + "there are no records to test a key on."}
	case len(k.columns) == 0:
		about = append(about, unsure+"no few columns are unique, so the whole record is the key, and a record that changes is loaded as a new one.")
	case k.latest != nil:
		about = append(about, fmt.Sprintf("%sthis repeats with different values of %q, so the records are taken for versions, and the latest wins.", unsure, k.latest.Name))
	case t.ends != nil:
		about = append(about, "Tells apart the edges that have the same ends.")
	case len(k.columns) > 1:
		about = append(about, "Unique together, and never empty.")
	case isOwnID(k.columns[0], t.words):
		about = append(about, "Unique, never empty, and named like a key.")
	default:
		about = append(about, unsure+"unique and never empty here, but its name does not say that it always will be.")
	}
	if c := k.passedOver; c != nil && c.Empty() > 0 {
		about = append(about, fmt.Sprintf("%s%q cannot be the key, as it is empty in %s.", unsure, c.Name, count(c.Empty(), "record")))
	} else if c != nil {
		about = append(about, fmt.Sprintf("%s%q cannot be the key by itself, as records that differ share a value.", unsure, c.Name))
	}
	for _, c := range k.columns {
		if doubt := c.Doubt(); doubt != suspect.None {
			about = append(about, fmt.Sprintf("%s%q %v.", unsure, c.Name, doubt))
		}
	}
	return about
}

func (t *table) aboutEdges() string {
	if t.ends.parallel {
		return "Each record joins two vertices."
	}
	return "Each record joins two vertices, and no two that differ join the same pair."
}

func (r *reference) about() string {
	if r.to == nil {
		return unsure + "no source has these keys, so their vertices are made as stubs."
	}
	about := fmt.Sprintf("Every value of %q is a key of %s.", r.column.Field, r.to.label)
	if r.byHandle() {
		about = fmt.Sprintf("Every value of %q is the %q of one %s.", r.column.Field, r.key.Name, r.to.label)
	} else if r.missing() > 0 {
		about = fmt.Sprintf("%q is a key of %s in %s of %s, and the rest make stubs.",
			r.column.Field, r.to.label, humanize.Comma(r.found.Rows), count(r.column.Filled, "case"))
	}
	switch {
	case r.evidence == byValues || r.evidence < byName && kindOf(r.column) != model.String:
		return unsure + "the name does not settle this. " + about
	case r.missing() > 0:
		return unsure + about
	default:
		return about
	}
}

func (c compound) about() string {
	if c.found < c.rows {
		return fmt.Sprintf("%sthese are a key of %s in %s of %s, and the rest make stubs.", unsure, c.to.label, humanize.Comma(c.found), count(c.rows, "case"))
	}
	return fmt.Sprintf("Together, these are always a key of %s.", c.to.label)
}
