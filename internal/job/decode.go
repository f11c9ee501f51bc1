package job

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/suggest"
	"github.com/idemgraph/idemgraph/internal/yamlfile"
)

// decoder fills a job from a YAML tree with no aliases. Unlike the library's own,
// it keeps each scalar's written text and each block's line, and words errors for users.
type decoder struct{ job *Job }

// slot is the key under which a node stands.
type slot struct {
	key  string
	late bool
}

// shortForm is a block that may be written as a single text.
type shortForm interface{ setShort(text string) }

func (v *Value) setShort(field string)    { v.Field = field }
func (g *Grantees) setShort(field string) { g.Field = field }
func (p *Prop) setShort(typ string)       { p.Type = typ }

// selfDecoding is an option of a source driver that has several spellings.
type selfDecoding interface {
	UnmarshalYAML(unmarshal func(any) error) error
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" }

func (d decoder) decode(n *yaml.Node, into reflect.Value, at slot) error {
	switch target := into.Addr().Interface().(type) {
	case selfDecoding:
		return d.delegate(n, target, at)
	case *Props:
		return d.props(n, target, at)
	case **TLS:
		if on, ok := parseBool(n.Value); ok {
			if on {
				*target = &TLS{}
			}
			return nil
		}
	}
	switch into.Kind() {
	case reflect.Pointer:
		if isBlank(n) {
			return d.wrongKind(n, at, "a value")
		}
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(n, into.Elem(), at)
	case reflect.Struct:
		return d.block(n, into, at)
	case reflect.Slice:
		return d.list(n, into, at)
	default:
		return d.scalar(n, into, at)
	}
}

func (d decoder) delegate(n *yaml.Node, target selfDecoding, at slot) error {
	err := target.UnmarshalYAML(func(into any) error { return d.decode(n, reflect.ValueOf(into).Elem(), at) })
	if err != nil {
		return d.job.Refusef(n.Line, "%w", err)
	}
	return nil
}

func (d decoder) wrongKind(n *yaml.Node, at slot, want string) error {
	switch {
	case isBlank(n):
		return d.job.Refusef(n.Line, "%s must be %s, but has nothing after it; check the indentation of what follows", at.key, want)
	case n.Kind == yaml.SequenceNode:
		return d.job.Refusef(n.Line, "%s must be %s, not a list", at.key, want)
	case n.Kind == yaml.MappingNode && len(n.Content) > 0:
		return d.job.Refusef(n.Line, "%s must be %s, not a block that starts with %q", at.key, want, n.Content[0].Value)
	case n.Kind == yaml.MappingNode:
		return d.job.Refusef(n.Line, "%s must be %s, not an empty block", at.key, want)
	default:
		return d.job.Refusef(n.Line, "%s must be %s, not %.60q", at.key, want, withoutSecrets(n.Value))
	}
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's keys, then those that `<<` adds to them.
func (d decoder) entries(n *yaml.Node, at slot) ([]entry, error) {
	if n.Kind != yaml.MappingNode {
		return nil, d.wrongKind(n, at, "a block of keys and values")
	}
	var all []entry
	var bases []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, d.wrongKind(key, slot{key: "a key of " + at.key}, "a name")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			bases = append(bases, value.Content...)
		case key.Tag == "!!merge":
			bases = append(bases, value)
		case lines[key.Value] != 0:
			return nil, d.job.Refusef(key.Line, "%q is already set on line %d", key.Value, lines[key.Value])
		default:
			lines[key.Value] = key.Line
			all = append(all, entry{key, value})
		}
	}
	for _, base := range bases {
		inherited, err := d.entries(base, slot{key: "<<"})
		if err != nil {
			return nil, err
		}
		for _, e := range inherited {
			if lines[e.key.Value] == 0 {
				lines[e.key.Value] = e.key.Line
				all = append(all, e)
			}
		}
	}
	return all, nil
}

func (d decoder) block(n *yaml.Node, into reflect.Value, at slot) error {
	if line := into.FieldByName("Line"); line.IsValid() {
		line.SetInt(int64(n.Line))
	}
	if short, ok := into.Addr().Interface().(shortForm); ok && n.Kind == yaml.ScalarNode {
		text, err := d.text(n, at)
		short.setShort(text)
		return err
	}
	entries, err := d.entries(n, at)
	if err != nil {
		return err
	}
	fields := yamlfile.FieldsOf(into.Type())
	for _, e := range entries {
		f := fields.Find(e.key.Value)
		if f == nil {
			return d.job.Refusef(e.key.Line, "unknown key %q in %s%s", withoutSecrets(e.key.Value), at.key, adviceFor(e.key.Value, fields.Keys()))
		}
		if err := d.decode(e.value, into.FieldByIndex(f.Index), slot{f.Key, at.late || isLate(into.Type(), f.Index)}); err != nil {
			return err
		}
	}
	return nil
}

// isLate reports whether a member, or one that it is inline in, is expanded late.
func isLate(t reflect.Type, index []int) bool {
	member := t.Field(index[0])
	return member.Tag.Get("expand") == "late" || len(index) > 1 && isLate(member.Type, index[1:])
}

func (d decoder) props(n *yaml.Node, into *Props, at slot) error {
	if isBlank(n) {
		return nil
	}
	entries, err := d.entries(n, at)
	if err != nil {
		return err
	}
	*into = make(Props, len(entries))
	for i, e := range entries {
		prop := &(*into)[i]
		if prop.Name, err = d.text(e.key, at); err != nil {
			return err
		}
		if err := d.decode(e.value, reflect.ValueOf(prop).Elem(), slot{key: "prop " + e.key.Value}); err != nil {
			return err
		}
		prop.Line = e.key.Line
	}
	return nil
}

func (d decoder) list(n *yaml.Node, into reflect.Value, at slot) error {
	items := n.Content
	switch {
	case n.Kind == yaml.SequenceNode:
	case isBlank(n):
		return nil
	case into.Type() == reflect.TypeFor[Key](), into.Type().Elem().Kind() == reflect.String && n.Kind == yaml.ScalarNode:
		items = []*yaml.Node{n}
	default:
		return d.wrongKind(n, at, "a list, with `- ` before each item")
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.decode(item, into.Index(i), at); err != nil {
			return err
		}
	}
	return nil
}

// text returns a scalar as it was written, with its variables expanded unless
// that is left for later.
func (d decoder) text(n *yaml.Node, at slot) (string, error) {
	if n.Kind != yaml.ScalarNode || isBlank(n) {
		return "", d.wrongKind(n, at, "a single value")
	}
	if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") {
		return "", d.job.Refusef(n.Line, "%s starts with !, which YAML takes for a tag: put it in quotes", at.key)
	}
	if at.late {
		return n.Value, nil
	}
	text, err := Expand(n.Value)
	if err != nil {
		return "", d.job.Refusef(n.Line, "%s: %w", at.key, err)
	}
	return text, nil
}

func (d decoder) scalar(n *yaml.Node, into reflect.Value, at slot) error {
	at.late = at.late && into.Kind() == reflect.String
	text, err := d.text(n, at)
	if err != nil {
		return err
	}
	if choice, ok := into.Interface().(Choice); ok {
		text = strings.ToLower(text)
		if on, ok := parseBool(text); ok {
			text = strconv.FormatBool(on)
		}
		if words := choice.Choices(); !slices.Contains(words, text) {
			return d.job.Refusef(n.Line, "%s must be one of %s, not %q%s", at.key, strings.Join(words, ", "), n.Value, suggest.Hint(n.Value, words))
		}
	}
	switch {
	case into.Type() == reflect.TypeFor[time.Duration]():
		wait, err := time.ParseDuration(text)
		if err != nil || wait < 0 {
			return d.wrongKind(n, at, "a duration such as 10s")
		}
		into.SetInt(int64(wait))
	case into.CanInt():
		number, err := strconv.ParseInt(text, 10, into.Type().Bits())
		if err != nil {
			return d.wrongKind(n, at, "a whole number")
		}
		into.SetInt(number)
	case into.Kind() == reflect.Bool:
		on, ok := parseBool(text)
		if !ok {
			return d.wrongKind(n, at, "true or false")
		}
		into.SetBool(on)
	default:
		into.SetString(text)
	}
	return nil
}

func parseBool(text string) (on, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	default:
		return false, false
	}
}
