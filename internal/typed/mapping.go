package typed

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/job"
)

// itemField is how a mapping with `each` names the item itself.
const itemField = "$item"

// Vertex reads t, a struct or a pointer to one, as a vertex with no tag yet.
func Vertex(t reflect.Type) (job.Vertex, *Layout, *Mistake) {
	var c compiler
	var v job.Vertex
	layout := c.layout(t, func(f *field) encoder {
		switch {
		case f.has("users") || f.has("teams") || f.has("public"):
			if v.Access == nil {
				v.Access = &job.Access{}
			}
			return c.access(f, v.Access)
		case f.has("delete") || f.has("version"):
			return c.policy(f, &v.Policy, &v.Props)
		default:
			return c.ofVertex(f, &v.Key, &v.Props, &v.Links, &v.Children)
		}
	})
	if len(v.Key) == 0 {
		c.refuse(t, "", "no field is the key; tag the one that identifies a record `%s:\"id,key\"`", tagKey)
	}
	return v, layout, c.mistake
}

// Edge reads t, a struct or a pointer to one, as an edge with no type yet.
func Edge(t reflect.Type) (job.Edge, *Layout, *Mistake) {
	var c compiler
	var e job.Edge
	layout := c.layout(t, func(f *field) encoder {
		switch {
		case f.has("from"):
			return c.end(f, "from", &e.From)
		case f.has("delete") || f.has("version"):
			return c.policy(f, &e.Policy, &e.Props)
		default:
			return c.ofEdge(f, &e.Connection)
		}
	})
	c.needEnd(t, "from", e.From)
	c.needEnd(t, "to", e.To)
	return e, layout, c.mistake
}

// layout passes each field of a struct to read, which adds it to a mapping.
func (c *compiler) layout(t reflect.Type, read func(*field) encoder) *Layout {
	layout := &Layout{}
	switch t = pointee(t); {
	case t.Kind() != reflect.Struct:
		c.refuse(t, "", "a record must be a struct with `%s` tags, or a pointer to one", tagKey)
	case slices.Contains(c.within, t):
		c.refuse(t, "", "the type contains itself; load a tree as records that each link to their parent")
	default:
		c.within = append(c.within, t)
		for _, f := range c.fields(t) {
			layout.add(f, read(f))
		}
		c.within = c.within[:len(c.within)-1]
	}
	return layout
}

// ofVertex reads what records and children have in common.
func (c *compiler) ofVertex(f *field, key *job.Key, props *job.Props, links *[]job.Link, children *[]job.Child) encoder {
	switch {
	case f.has("link"):
		return c.link(f, links)
	case f.has("child"):
		return c.child(f, children)
	case f.has("to"):
		c.refuseField(f, "to needs the type of the edge: add link=TYPE or child=TYPE")
		return nil
	case f.has("key"):
		return c.keyPart(f, key, props)
	default:
		return c.prop(f, props)
	}
}

// ofEdge reads what edges and links have in common.
func (c *compiler) ofEdge(f *field, e *job.Connection) encoder {
	switch {
	case f.has("to"):
		return c.end(f, "to", &e.To)
	case f.has("key"):
		return c.keyPart(f, &e.Key, &e.Props)
	case f.has("rank"):
		c.allow(f, "a rank", "rank", "nostore")
		if e.Rank != nil {
			c.refuseField(f, "%s is the rank already; for several values use key", e.Rank.Field)
		}
		value, encode := c.stored(f, &e.Props)
		e.Rank = &value
		return encode
	default:
		return c.prop(f, &e.Props)
	}
}

func (c *compiler) prop(f *field, props *job.Props) encoder {
	role := "a prop here"
	if len(c.within) > 1 {
		role = "a prop of a child or a link, which follows its record"
	}
	c.allow(f, role, "type", "truncate", "omitzero")
	_, encode := c.stored(f, props)
	return encode
}

// stored reads a field that is a prop, unless it says nostore.
func (c *compiler) stored(f *field, props *job.Props) (job.Value, encoder) {
	value, encode := c.scalar(f, f.Type)
	if !f.has("nostore") {
		*props = append(*props, job.Prop{Name: f.name, Value: value})
	}
	return value, encode
}

func (c *compiler) keyPart(f *field, key *job.Key, props *job.Props) encoder {
	c.allow(f, "a key", "key", "nostore", "type", "truncate", "omitzero")
	value, encode := c.stored(f, props)
	*key = append(*key, asKey(f, value))
	return encode
}

// asKey takes text and integers as they are written, as a job file's plain key
// does, so that both have one recipe.
func asKey(f *field, value job.Value) job.Value {
	if !f.has("type") && !value.Truncate && (value.Type == "string" || strings.HasPrefix(value.Type, "int")) {
		value.Type = ""
	}
	return value
}

func (c *compiler) end(f *field, side string, end *job.End) encoder {
	c.allow(f, "an end of an edge", side, "type", "truncate", "omitzero")
	tag := f.options[side]
	if end.Tag != nil && end.Tag[0] != tag {
		c.refuseField(f, "%s names two tags, %s and %s; several fields are the parts of one key", side, end.Tag[0], tag)
	}
	value, encode := c.scalar(f, f.Type)
	end.Tag, end.Key = []string{tag}, append(end.Key, asKey(f, value))
	return encode
}

func (c *compiler) needEnd(t reflect.Type, side string, end job.End) {
	if len(end.Key) == 0 {
		c.refuse(t, "", "no field is the edge's %[1]s end; tag the key of that vertex `%[2]s:\",%[1]s=TAG\"`", side, tagKey)
	}
}

func (c *compiler) policy(f *field, policy *job.Policy, props *job.Props) encoder {
	if f.has("version") {
		c.allow(f, "a version", "version", "type", "truncate", "omitzero")
		policy.Latest = append(policy.Latest, f.name)
		_, encode := c.stored(f, props)
		return encode
	}
	encode := c.flag(f, "delete", policy.Delete != "")
	policy.Delete = "$env[" + strconv.Quote(f.name) + "]"
	return encode
}

// flag reads a bool that only one field of a record can be.
func (c *compiler) flag(f *field, option string, taken bool) encoder {
	c.allow(f, "a field with "+option, option)
	c.once(f, option, taken)
	if pointee(f.Type).Kind() != reflect.Bool {
		c.refuseField(f, "%s needs a bool, not %s", option, f.Type)
	}
	_, encode := c.scalar(f, f.Type)
	return encode
}

func (c *compiler) once(f *field, option string, taken bool) {
	if taken {
		c.refuseField(f, "another field has the option %s already", option)
	}
}

func (c *compiler) access(f *field, access *job.Access) encoder {
	if f.has("public") {
		encode := c.flag(f, "public", access.Public != nil)
		access.Public = &job.Value{Field: f.name}
		return encode
	}
	option, grantees := "users", &access.Users
	if f.has("teams") {
		option, grantees = "teams", &access.Teams
	}
	c.allow(f, "a field with "+option, option, "omitzero")
	c.once(f, option, *grantees != nil)
	*grantees = &job.Grantees{Field: f.name}
	item, _ := itemOf(f.Type)
	value, encode := c.scalar(f, item)
	if asKey(f, value).Type != "" {
		c.refuseField(f, "%s needs a name or a slice of names, not %s", option, f.Type)
	}
	return repeated(f.Type, encode)
}

// link reads a key, a struct that is the rest of an edge, or a slice of either.
func (c *compiler) link(f *field, links *[]job.Link) encoder {
	var link job.Link
	link.Type, link.Dangling = f.options["link"], job.Dangling(f.options["dangling"])
	if choices := link.Dangling.Choices(); link.Dangling != "" && !slices.Contains(choices, string(link.Dangling)) {
		c.refuseField(f, "dangling must be one of %s", strings.Join(choices, ", "))
	}
	item, many := itemOf(f.Type)
	var encode encoder
	switch {
	case f.has("to"):
		c.allow(f, "a link", "link", "to", "dangling", "type", "truncate", "omitzero")
		var value job.Value
		if value, encode = c.scalar(f, item); many {
			link.Each, value.Field = f.name, itemField
		}
		link.To = job.End{Tag: []string{f.options["to"]}, Key: job.Key{asKey(f, value)}}
	case pointee(item).Kind() == reflect.Struct:
		c.allow(f, "a link", "link", "dangling")
		link.Each = f.name
		encode = c.layout(item, func(f *field) encoder { return c.ofEdge(f, &link.Connection) }).asItem(item, many)
		c.needEnd(item, "to", link.To)
	default:
		c.refuseField(f, "the link needs the tag that it leads to: add to=TAG")
	}
	*links = append(*links, link)
	return repeated(f.Type, encode)
}

// child reads a struct or a slice of them.
func (c *compiler) child(f *field, children *[]job.Child) encoder {
	c.allow(f, "children", "child", "to")
	item, many := itemOf(f.Type)
	if pointee(item).Kind() != reflect.Struct {
		c.refuseField(f, "children must be structs, not %s", item)
	}
	if !f.has("to") {
		c.refuseField(f, "the children need a tag: add to=TAG")
	}
	child := job.Child{Tag: f.options["to"], Type: f.options["child"], Selection: job.Selection{Each: f.name}}
	layout := c.layout(item, func(f *field) encoder { return c.ofVertex(f, &child.Key, &child.Props, &child.Links, &child.Children) })
	*children = append(*children, child)
	return repeated(f.Type, layout.asItem(item, many))
}
