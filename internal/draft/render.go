package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/draft/profile"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/yamlfile"
)

// nodeTag is the tag of the ends that no source describes.
const nodeTag = "Node"

// renderer writes the job.
type renderer struct {
	*drafter
	// stubTag is nodeTag or what stands in for it.
	stubTag string
}

func (d *drafter) render() ([]byte, error) {
	r := &renderer{drafter: d}
	for _, t := range d.tables {
		if t.ends == nil {
			t.label = d.labels.take(tagName(t.words))
		}
	}
	if slices.ContainsFunc(d.tables, func(t *table) bool { return t.ends != nil && !t.ends.known() }) {
		r.stubTag = d.labels.take(nodeTag)
	}
	var sources []*yaml.Node
	for _, t := range d.tables {
		sources = append(sources, r.source(t))
	}
	target := cmp.Or(d.hideSecrets(d.Target, []string{"idemgraph"}), job.Literal(d.report.Job)+".db")
	return yamlfile.Encode(newBlock().
		set("name", text(d.report.Job),
			"Drafted by idemgraph init, from every record. Read what is marked UNSURE, above all the keys: ids are made from them, so they must not change.",
			"Paths start at this file. Nothing is deleted from the graph unless a source says so.").
		set("target", spelt(target), "A SQLite file, or nebula://user@host:9669/space. To try other keys or types, delete the file.").
		setAll("sources", yaml.SequenceNode, sources).Node)
}

func (r *renderer) source(t *table) *yaml.Node {
	b := newBlock()
	for _, option := range [][2]string{
		{"path", r.hideSecrets(t.Path, []string{"source"})}, {"url", r.hideSecrets(t.URL, []string{"source"})}, {"query", t.Query},
		{"format", t.Format}, {"encoding", t.Encoding}, {"delimiter", t.Delimiter}, {"comment", t.Comment}, {"sheet", t.Sheet}, {"records", t.Records},
	} {
		if option[1] != "" {
			b.set(option[0], spelt(option[1]))
		}
	}
	if t.headerless() {
		b.set("header", texts(t.Header.Names), unsure+"the first row looks like a record, so these names are made up.")
	}
	if t.Footer != "" {
		b.set("footer", &yaml.Node{Kind: yaml.ScalarNode, Value: "true"}, unsure+t.Footer+" looks like a total or a note, which this leaves out.")
	}
	if nulls := t.Nulls; len(nulls) > 0 {
		b.set("nulls", texts(nulls), "These texts occur, and are taken for null.")
	}
	if len(t.Optional) > 0 {
		b.set("optional", texts(t.Optional), "Some of the files lack these columns.")
	}
	if t.ends != nil {
		b.setAll("edges", yaml.SequenceNode, []*yaml.Node{r.edge(t)})
	} else {
		b.setAll("vertices", yaml.SequenceNode, []*yaml.Node{r.vertex(t)})
	}
	return b.explained(t.aboutSource()...)
}

func (r *renderer) vertex(t *table) *yaml.Node {
	props, names := propsOf(t.Columns)
	b := newBlock().setText("tag", t.label).set("key", keyOf(t.key.columns...), t.aboutKey()...).setText("latest", names[t.key.latest])
	return r.owned(b.setAll("props", yaml.MappingNode, props), t, t.Table, t.words).Node
}

// keyOf spells a key of some columns. With none, it is the whole record.
func keyOf(columns ...*profile.Column) *yaml.Node {
	parts := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, c := range columns {
		part := text(c.Field)
		if c.Pointed {
			part = newLine().setText("field", c.Field).setText("type", "int").Node
		}
		parts.Content = append(parts.Content, part)
	}
	switch len(columns) {
	case 0:
		return newLine().setText("field", profile.ItemField).setText("type", "json").Node
	case 1:
		return parts.Content[0]
	default:
		return parts
	}
}

// owned adds the links and children of a record or of a child.
func (r *renderer) owned(b block, t *table, rows *profile.Table, owner []string) block {
	var links, children []*yaml.Node
	for _, c := range rows.Columns {
		if ref := t.references[c]; ref != nil {
			links = append(links, r.link(ref, owner, wordsOf(c), ""))
		}
	}
	if rows == t.Table {
		for _, c := range t.compounds {
			links = append(links, r.compoundLink(c, owner))
		}
	}
	for _, list := range rows.Lists {
		// A list of nothing but keys needs no children.
		if items := list.Items; len(items.Columns) == 1 && len(items.Lists) == 0 && t.references[items.Columns[0]] != nil {
			links = append(links, r.link(t.references[items.Columns[0]], owner, wordsOf(list), list.Field))
		} else {
			children = append(children, r.child(t, list, owner))
		}
	}
	return b.setAll("links", yaml.SequenceNode, links).setAll("children", yaml.SequenceNode, children)
}

// linkWords names a link after its column: customer_id gives has customer, and
// reports_to stays as it is.
func linkWords(words []string, to *table) []string {
	if prepositions.ends(words) {
		return words
	}
	if words = subject(words); len(words) == 0 || slices.Equal(words, []string{"column"}) {
		words = singular(to.words)
	}
	return slices.Concat([]string{"has"}, words)
}

func (r *renderer) link(ref *reference, owner, words []string, each string) *yaml.Node {
	b := newLine().setText("type", r.labels.edgeType(singular(owner), linkWords(words, ref.to))).setText("each", each).
		set("to", r.end(ref))
	if ref.missing() > 0 {
		b.setText("dangling", string(job.DanglingStub))
	}
	return b.explained(ref.about())
}

func (r *renderer) compoundLink(c compound, owner []string) *yaml.Node {
	b := newLine().setText("type", r.labels.edgeType(singular(owner), linkWords(nil, c.to))).
		set("to", newLine().setText("tag", c.to.label).set("key", keyOf(c.columns...)).Node)
	var filled []string
	for _, column := range c.columns {
		if column.Empty() > 0 {
			filled = append(filled, isFilled(column))
		}
	}
	if b.setText("where", strings.Join(filled, " && ")); c.found < c.rows {
		b.setText("dangling", string(job.DanglingStub))
	}
	return b.explained(c.about())
}

func (r *renderer) child(t *table, list *profile.Column, owner []string) *yaml.Node {
	words := singular(wordsOf(list))
	if len(words) == 0 {
		words = []string{"item"}
	}
	b := newBlock().setText("each", list.Field).
		setText("tag", r.labels.take(tagName(words), tagName(owner)+tagName(words))).
		setText("type", r.labels.edgeType(singular(owner), slices.Concat([]string{"has"}, words)))
	about := fmt.Sprintf("%s, known by position.", count(list.Items.Rows, "item"))
	if i := slices.IndexFunc(list.Items.Columns, func(c *profile.Column) bool { return isID(c) && isOwnID(c, words) && c.Empty() == 0 }); i >= 0 {
		b.setText("key", list.Items.Columns[i].Field)
		about = fmt.Sprintf("%s, known by key, so that the order of a list does not matter.", count(list.Items.Rows, "item"))
	}
	props, _ := propsOf(list.Items.Columns)
	return r.owned(b.setAll("props", yaml.MappingNode, props), t, list.Items, words).explained(about)
}

func (r *renderer) edge(t *table) *yaml.Node {
	from, to := t.ends.from, t.ends.to
	b := newBlock().setText("type", r.labels.edgeType([]string{"edge"}, t.words)).
		set("from", r.end(from), from.about()).set("to", r.end(to), to.about())
	if t.ends.parallel {
		b.set("key", keyOf(t.key.columns...), t.aboutKey()...)
	}
	if t.ends.open > 0 {
		b.set("where", text(isFilled(from.column)+" && "+isFilled(to.column)),
			fmt.Sprintf("%san end is empty in %s, which this leaves out.", unsure, count(t.ends.open, "record")))
	}
	if from.missing()+to.missing() > 0 {
		b.setText("dangling", string(job.DanglingStub))
	}
	// An edge has no children, so its lists are kept as JSON.
	props, names := propsOf(slices.DeleteFunc(slices.Concat(t.Columns, t.Lists), func(c *profile.Column) bool { return c == from.column || c == to.column }))
	return b.setText("latest", names[t.key.latest]).setAll("props", yaml.MappingNode, props).explained(t.aboutEdges())
}

// end gives any stubs their key as a prop, by which they can be recognised.
func (r *renderer) end(ref *reference) *yaml.Node {
	tag, prop, kind := r.stubTag, "id", model.String
	if ref.to != nil {
		_, names := propsOf(ref.to.Columns)
		tag, prop, kind = ref.to.label, names[ref.key], typeOf(ref.key).Type.Kind
	}
	b := newLine().setText("tag", tag).set("key", keyOf(ref.column))
	if ref.byHandle() {
		return b.setText("by", prop).Node
	}
	own := ref.column.Type()
	if fits := kind == model.String || kind == own.Type.Kind && len(own.Nulls) == 0; fits && !ref.column.Pointed && ref.missing() > 0 {
		spec := newLine().setText("type", model.KindNames[kind]).setText("field", ref.column.Field)
		b.set("props", newLine().set(prop, spec.Node).Node)
	}
	return b.Node
}

// isFilled is the expression that a column can be a key.
func isFilled(c *profile.Column) string {
	if c.Blanks {
		return fmt.Sprintf(`trim(string(%s ?? "")) != ""`, inExpression(c))
	}
	return inExpression(c) + " != nil"
}

// inExpression spells a column for an expression.
func inExpression(c *profile.Column) string {
	if c.Field != c.Name && !strings.ContainsFunc(c.Field, func(r rune) bool { return r < '0' || r > '9' }) {
		return "$env[" + c.Field + "]"
	}
	return "$env[" + strconv.Quote(c.Field) + "]"
}
