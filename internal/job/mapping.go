package job

import (
	"cmp"

	"go.yaml.in/yaml/v3"
)

// Selection says which records, or which items of a record, a mapping takes.
type Selection struct {
	// Each is a list or an object over which the mapping repeats.
	Each string `yaml:"each,omitempty"`
	// Split cuts the text of Each into items.
	Split string `yaml:"split,omitempty"`
	// Where is an expression that is false for what is to be left out.
	Where string `yaml:"where,omitempty" expand:"late"`
}

// Policy says how the records of a top-level mapping reach the graph.
type Policy struct {
	// Latest are props: among records with one key, the highest wins.
	Latest []string `yaml:"latest,omitempty"`
	// Duplicates settles records with one key that differ.
	Duplicates Duplicates `yaml:"duplicates,omitempty"`
	// Delete is an expression that is true for a record that deletes its key.
	Delete string `yaml:"delete,omitempty" expand:"late"`
	// Write says what happens to a row that exists, and to one that does not.
	Write Write `yaml:"write,omitempty"`
	// When is an expression on the stored row that must hold for it to change.
	When string `yaml:"when,omitempty" expand:"late"`
}

// Vertex makes one tag of a vertex from each record.
type Vertex struct {
	// Tag is the vertex's label.
	Tag string `yaml:"tag"`
	// Namespace is hashed with the key. It defaults to Tag, and may be empty.
	Namespace *string `yaml:"namespace,omitempty"`
	// Key is one field or a list.
	Key Key `yaml:"key"`
	// Trim false keeps the blanks around the key.
	Trim      *bool `yaml:"trim,omitempty"`
	Selection `yaml:",inline"`
	Policy    `yaml:",inline"`
	// KeepEdges leaves the edges to a vertex that the mapping deletes.
	KeepEdges bool `yaml:"keep_edges,omitempty"`
	// Props are the columns to set.
	Props Props `yaml:"props,omitempty"`
	// Links are the edges that belong to the record.
	Links []Link `yaml:"links,omitempty"`
	// Children are the vertices that belong to the record.
	Children []Child `yaml:"children,omitempty"`
	// Access says who may see the record and its children.
	Access *Access `yaml:"access,omitempty"`

	Line int `yaml:"-"`
}

// Connection is what edges and links have in common.
type Connection struct {
	// Type is the edge's label.
	Type string `yaml:"type"`
	// To is where the edge arrives.
	To End `yaml:"to"`
	// Key tells parallel edges apart: its hash is the rank.
	Key Key `yaml:"key,omitempty"`
	// Rank is an integer field to use as the rank.
	Rank *Value `yaml:"rank,omitempty"`
	// Trim false keeps the blanks around the keys of the edge and its ends.
	Trim *bool `yaml:"trim,omitempty"`
	// Dangling is what becomes of the edge if an end is not in the graph.
	Dangling Dangling `yaml:"dangling,omitempty"`
	// Props are the columns to set.
	Props Props `yaml:"props,omitempty"`
}

// Edge makes one edge from each record.
type Edge struct {
	// From is where the edge leaves.
	From       End `yaml:"from"`
	Connection `yaml:",inline"`
	Selection  `yaml:",inline"`
	Policy     `yaml:",inline"`
	// Mirror replaces the source's for this mapping.
	Mirror Mirror `yaml:"mirror,omitempty"`

	Line int `yaml:"-"`
}

// Link is an edge that leaves a record or a child, and belongs to it.
type Link struct {
	Connection `yaml:",inline"`
	Selection  `yaml:",inline"`
	// Duplicates settles a record's links with one key that differ.
	Duplicates Duplicates `yaml:"duplicates,omitempty"`

	Line int `yaml:"-"`
}

// Child is a vertex that belongs to a record or to another child.
type Child struct {
	// Tag is the child's label.
	Tag string `yaml:"tag"`
	// Type is the label of the edge from the parent to the child.
	Type string `yaml:"type"`
	// Namespace defaults to Tag.
	Namespace *string `yaml:"namespace,omitempty"`
	// Key names the child by content. Without it, its position does.
	Key Key `yaml:"key,omitempty"`
	// Trim false keeps the blanks around the key.
	Trim      *bool `yaml:"trim,omitempty"`
	Selection `yaml:",inline"`
	// Props are the columns to set.
	Props Props `yaml:"props,omitempty"`
	// Links are the edges that belong to the child.
	Links []Link `yaml:"links,omitempty"`
	// Children are the vertices that belong to the child.
	Children []Child `yaml:"children,omitempty"`

	Line int `yaml:"-"`
}

// End finds the vertex at one end of an edge.
type End struct {
	// Tag is one tag, a list of them with By, or none for a vertex of any tag.
	Tag []string `yaml:"tag,omitempty"`
	// Namespace defaults to the tag's, and to empty when there is no tag.
	Namespace *string `yaml:"namespace,omitempty"`
	// Key gives the vertex's key, or the value to look for with By.
	Key Key `yaml:"key"`
	// Trim false keeps the blanks around the key.
	Trim *bool `yaml:"trim,omitempty"`
	// By is the field of the vertex's own record that holds the value.
	By string `yaml:"by,omitempty"`
	// Props fill a stub.
	Props Props `yaml:"props,omitempty"`

	Line int `yaml:"-"`
}

// Access says who may see a record and its children.
type Access struct {
	// Users gives the names of accounts.
	Users *Grantees `yaml:"users,omitempty"`
	// Teams gives the names of teams.
	Teams *Grantees `yaml:"teams,omitempty"`
	// Public gives a bool that is true if everybody may.
	Public *Value `yaml:"public,omitempty"`
	// Split cuts the text of Users and Teams into names.
	Split string `yaml:"split,omitempty"`
	// Type replaces VISIBLE_TO.
	Type string `yaml:"type,omitempty"`
	// UserTag replaces Account.
	UserTag string `yaml:"user_tag,omitempty"`
	// TeamTag replaces Team.
	TeamTag string `yaml:"team_tag,omitempty"`
	// NameProp replaces name, the prop of accounts and teams.
	NameProp string `yaml:"name_prop,omitempty"`
	// PublicProp replaces public.
	PublicProp string `yaml:"public_prop,omitempty"`

	Line int `yaml:"-"`
}

// WithDefaults returns the block with every name of a label or a prop filled in.
func (a Access) WithDefaults() Access {
	a.Type, a.UserTag, a.TeamTag = cmp.Or(a.Type, "VISIBLE_TO"), cmp.Or(a.UserTag, "Account"), cmp.Or(a.TeamTag, "Team")
	a.NameProp, a.PublicProp = cmp.Or(a.NameProp, "name"), cmp.Or(a.PublicProp, "public")
	return a
}

// Grantees is a list of names, or a single one. Its short form is Field.
type Grantees struct {
	// Field is a column's name, a dotted path or a position.
	Field string `yaml:"field,omitempty"`
	// Expr computes the names instead.
	Expr string `yaml:"expr,omitempty" expand:"late"`
	// Split replaces the Split of the access block.
	Split string `yaml:"split,omitempty"`

	Line int `yaml:"-"`
}

// Key is the parts of a key. A single part needs no list.
type Key []Value

// Value says where a value comes from and how it is read. Its short form is
// Field.
type Value struct {
	// Type is a column type. A key part with none is taken as written.
	Type string `yaml:"type,omitempty"`
	// Field is a column's name, a dotted path or a position from 0.
	Field string `yaml:"field,omitempty"`
	// Expr computes the value instead.
	Expr string `yaml:"expr,omitempty" expand:"late"`
	// Template joins constants and fields instead, as in person_{id}.
	Template string `yaml:"template,omitempty"`
	// Hash replaces the text of Field or Template by what nGQL's hash() gives.
	Hash bool `yaml:"hash,omitempty"`
	// Format is strftime, unix, unix_ms, unix_us or unix_days; or ngql, for
	// values of any type that are spelt as NebulaGraph reads them.
	Format string `yaml:"format,omitempty"`
	// Zone is where a time that names no zone is read: a name such as
	// Europe/Berlin, an offset, or "server" for the target's own.
	Zone string `yaml:"zone,omitempty"`
	// Decimal is the decimal mark: "." or ",".
	Decimal string `yaml:"decimal,omitempty"`
	// Truncate allows a loss: a fraction, the end of a text, the time of a day.
	Truncate bool `yaml:"truncate,omitempty"`
	// Trim false keeps the blanks around a key part.
	Trim *bool `yaml:"trim,omitempty"`
	// Nulls are texts that stand for null in this value alone.
	Nulls []string `yaml:"nulls,omitempty"`
	// Fallback are fields to try in turn while the value is null.
	Fallback []string `yaml:"fallback,omitempty"`
	// Default is read in place of a null.
	Default *string `yaml:"default,omitempty"`

	Line int `yaml:"-"`
}

// Props are written as a mapping from each Name to its Prop.
type Props []Prop

// Prop is one column. Its short form is Type, and Field defaults to Name.
type Prop struct {
	Name  string `yaml:"-"`
	Value `yaml:",inline"`
	// Merge combines the value with the stored one.
	Merge Merge `yaml:"merge,omitempty"`
}

// MarshalYAML writes the props as a job file has them.
func (p Props) MarshalYAML() (any, error) {
	block := &yaml.Node{Kind: yaml.MappingNode}
	for _, prop := range p {
		var name, body yaml.Node
		name.SetString(prop.Name)
		if err := body.Encode(prop); err != nil {
			return nil, err
		}
		block.Content = append(block.Content, &name, &body)
	}
	return block, nil
}
