package simulation

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/source/files"
)

// keyOf spells a key so that no two tags share one, as `vid: key` needs.
func keyOf(tag string, n int) string {
	return strconv.Itoa(n + map[string]int{"Doc": 10, "Person": 20, "Account": 30, "Team": 40}[tag])
}

func (s *sourceSpec) toTag() string {
	if s.ToDoc {
		return "Doc"
	}
	return "Person"
}

// phrase collects the entries of a YAML flow collection.
type phrase []string

func (p *phrase) add(on bool, text ...string) {
	if on {
		*p = append(*p, strings.Join(text, ""))
	}
}

func (p phrase) String() string { return strings.Join(p, ", ") }

func (j *jobSpec) yaml() string {
	space := phrase{"partitions: " + strconv.Itoa(j.Partitions+1)}
	space.add(j.IntIDs, "vid_type: INT64")
	space.add(!j.IntIDs && j.VID == "key", "vid_type: FIXED_STRING(64)")
	text := fmt.Sprintf("name: sim\nvid: %s\nspace: {%s}\nsources:\n", cmp.Or(j.VID, "hash"), space)
	for i := range j.Sources {
		s := &j.Sources[i]
		if !s.On {
			continue
		}
		text += fmt.Sprintf("  - path: %s.*\n", sourceNames[i])
		if s.Mirror != "" {
			text += "    mirror: " + s.Mirror + "\n"
		}
		list, m := "vertices", phrase{"tag: " + sourceLabels[i], "key: id"}
		if i == knows {
			list, m = "edges", phrase{"type: KNOWS", "from: {tag: Person, key: id}", "to: {tag: " + s.toTag() + ", key: to}"}
			m.add(s.Ranked, "key: via")
			m.add(s.Dangling != "", "dangling: ", s.Dangling)
		}
		text += fmt.Sprintf("    %s: [{%s}]\n", list, append(append(m, s.policy(i)...), s.belongings()...))
	}
	return text
}

func (s *sourceSpec) policy(source int) (m phrase) {
	props := phrase{valueProp(source) + ": int"}
	props.add(s.Latest, "ver: int")
	props.add(s.Max, "hi: {type: int, field: n, merge: max}")
	props.add(s.Min, "lo: {type: int, field: n, merge: min}")
	props.add(s.Add, "sum: {type: int, field: n, merge: add}")
	m.add(true, "props: {", props.String(), "}")
	m.add(s.Latest, "latest: ver")
	m.add(s.Duplicates != "", "duplicates: ", s.Duplicates)
	m.add(s.Delete, `delete: 'op == "del"'`)
	m.add(s.Where, `where: 'show == "y"'`)
	m.add(s.Write != "", "write: ", s.Write)
	m.add(s.When, "when: 'val != ", strconv.Itoa(frozen), "'")
	return m
}

func valueProp(source int) string {
	if source == extras {
		return "extra"
	}
	return "val"
}

func (s *sourceSpec) belongings() (m phrase) {
	link := func(label string, by bool) string {
		to := phrase{"tag: Person", "key: $item"}
		to.add(by, "by: mail")
		l := phrase{"type: " + label, "each: links", "to: {" + to.String() + "}"}
		l.add(s.CSV, "split: '+'")
		l.add(s.Dangling != "", "dangling: ", s.Dangling)
		return "links: [{" + l.String() + "}]"
	}
	m.add(s.Links, link("LINK", s.By))

	body, child := "body", phrase{"each: parts", "tag: Part", "type: HAS_PART"}
	if s.CSV {
		body = "$item"
	}
	child.add(s.CSV, "split: '+'")
	child.add(s.ByContent, "key: ", body)
	child.add(true, "props: {body: {type: int, field: ", body, "}}")
	child.add(s.ChildLinks, link("CITES", false))
	child.add(s.Nested, "children: [{each: notes, tag: Note, type: HAS_NOTE, props: {body: {type: int, field: $item}}}]")
	m.add(s.Children, "children: [{", child.String(), "}]")

	var access phrase
	access.add(s.Users, "users: users")
	access.add(s.Teams, "teams: teams")
	access.add(s.Public, "public: pub")
	access.add(s.CSV && (s.Users || s.Teams), "split: '+'")
	m.add(s.access(), "access: {", access.String(), "}")
	return m
}

// A field has a spelling for each format.
type field struct{ name, json, cell string }

func textField(name, text string) field { return field{name, strconv.Quote(text), text} }

func intField(name string, n int) field { return field{name, strconv.Itoa(n), strconv.Itoa(n)} }

func listField(name string, items []string) field {
	return field{name, "[" + strings.Join(items, ",") + "]", strings.Join(items, "+")}
}

func each[T, U any](items []T, f func(T) U) (out []U) {
	for _, item := range items {
		out = append(out, f(item))
	}
	return out
}

func keysOf(tag string, keys []int) []string {
	return each(keys, func(n int) string { return keyOf(tag, n) })
}

// mail is the field by which a person is found.
func mail(n int) string { return strconv.Itoa(900 + n) }

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func (j *jobSpec) fields(source int, r record) (fields []field) {
	s := &j.Sources[source]
	add := func(on bool, f field) {
		if on {
			fields = append(fields, f)
		}
	}
	add(true, either(r.Keyless, field{"id", "null", ""}, textField("id", keyOf(either(source == knows, "Person", sourceLabels[source]), r.Key))))
	add(source == knows, textField("to", keyOf(s.toTag(), r.To)))
	add(s.Ranked, intField("via", r.Rank))
	add(source == people && j.Sources[docs].By, textField("mail", mail(r.Key)))
	add(true, either(r.BadValue, textField(valueProp(source), "bad"), intField(valueProp(source), r.Value)))
	add(s.Latest, intField("ver", r.Version))
	add(s.merges(), intField("n", r.Amount))
	add(s.Delete, textField("op", either(r.Deleted, "del", "put")))
	add(s.Where, textField("show", either(r.Hidden, "n", "y")))
	add(s.Links, listField("links", either(s.By, each(r.Links, mail), keysOf("Person", r.Links))))
	add(s.Children, listField("parts", each(r.Parts, s.spellPart)))
	add(s.Users, listField("users", keysOf("Account", r.Users)))
	add(s.Teams, listField("teams", keysOf("Team", r.Teams)))
	add(s.Public, textField("pub", either(r.BadAccess, "bad", strconv.FormatBool(r.Public))))
	return fields
}

func (s *sourceSpec) spellPart(p part) string {
	if s.CSV {
		return strconv.Itoa(p.Body)
	}
	fields := []field{intField("body", p.Body)}
	if s.Nested {
		fields = append(fields, listField("notes", each(p.Notes, strconv.Itoa)))
	}
	if s.ChildLinks {
		fields = append(fields, listField("links", keysOf("Person", p.Links)))
	}
	return object(fields)
}

func object(fields []field) string {
	return "{" + strings.Join(each(fields, func(f field) string { return strconv.Quote(f.name) + ":" + f.json }), ",") + "}"
}

// file is a files.Store of one file.
type file struct{ name, text string }

func (j *jobSpec) file(source int, records []record) file {
	name := sourceNames[source]
	var lines []string
	switch {
	case j.Sources[source].CSV:
		name += ".csv"
		lines = append(lines, strings.Join(each(j.fields(source, record{}), func(f field) string { return f.name }), ","))
		for _, r := range records {
			lines = append(lines, strings.Join(each(j.fields(source, r), func(f field) string { return f.cell }), ",")+either(r.Malformed, ",x,x", ""))
		}
	case len(records) == 0:
		// An empty JSON Lines file cannot be told from a failed export.
		return file{name + ".json", "[]\n"}
	default:
		name += ".jsonl"
		for _, r := range records {
			lines = append(lines, object(j.fields(source, r))+either(r.Malformed, "x", ""))
		}
	}
	return file{name, strings.Join(lines, "\n") + "\n"}
}

func (j *jobSpec) files(in input) (all []file) {
	for i := range j.Sources {
		if j.Sources[i].On {
			all = append(all, j.file(i, in[i]))
		}
	}
	return all
}

func (f file) List(context.Context, string) ([]files.Object, error) {
	return []files.Object{{Name: f.name, Key: f.name, Size: int64(len(f.text))}}, nil
}

func (f file) Open(context.Context, files.Object) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader([]byte(f.text))), nil
}
