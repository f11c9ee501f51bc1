package stream

import (
	"errors"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/json"
)

var (
	errNoKey      = errors.New("the message has neither a value nor a key")
	errBinaryKey  = errors.New("the message's key is not UTF-8 text")
	errNoKeyField = errors.New("the tombstone's key is not a JSON object: name the field that it stands for in `message_key`")
	errFramed     = errors.New("the message starts with a zero byte, as those of a schema registry do; only plain JSON can be read")
)

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// format says how messages become records.
type format struct {
	nulls source.NullMarkers
	// keyField gets the key of every message, and tombstoneField that of a tombstone.
	keyField, tombstoneField string
}

// Text is what stands for the message among the rejects.
func (m *Message) Text() []byte {
	if m.Value == nil {
		return m.Key
	}
	return m.Value
}

// Decode visits each message in the text of one or more chunks, with its record. Both
// are valid only during the visit.
func (t *Topic) Decode(packed []byte, visit func(*Message, *source.Record) error) error {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.format, d.keyName, d.values.Nulls = t.format, []byte(t.format.keyField), t.format.nulls
	m, record := new(Message), new(source.Record)
	for rest := packed; len(rest) > 0; {
		rest = m.unpack(rest)
		record.End = len(packed) - len(rest)
		record.Line, record.Start, record.Only, record.Tombstone = m.At.Offset, record.End-len(m.Text()), m.Only, false
		if m.Value == nil {
			record.Value, record.Err = d.tombstone(m.Key)
			record.Tombstone = record.Err == nil
		} else {
			record.Value, record.Err = d.value(m)
		}
		if err := visit(m, record); err != nil {
			return err
		}
	}
	return nil
}

type decoder struct {
	format
	keyName      []byte
	keys, values json.Parser
	members      []source.Node
}

func (d *decoder) value(m *Message) (source.Node, error) {
	if len(m.Value) > 0 && m.Value[0] == 0 {
		return source.Node{}, errFramed
	}
	value, err := d.values.Parse(m.Value)
	if err != nil || d.keyField == "" || len(m.Key) == 0 || value.Kind != source.Object ||
		slices.ContainsFunc(value.Items, func(member source.Node) bool { return string(member.Name) == d.keyField }) {
		return value, err
	}
	key, err := d.key(m.Key)
	key.Name = d.keyName
	d.members = append(append(d.members[:0], value.Items...), key)
	value.Items = d.members
	return value, err
}

// tombstone returns the key's fields: its own, or the one that it stands for.
func (d *decoder) tombstone(text []byte) (source.Node, error) {
	if len(text) == 0 {
		return source.Node{}, errNoKey
	}
	key, err := d.key(text)
	switch {
	case err != nil, key.Kind == source.Object && d.keyField == "":
		return key, err
	case d.tombstoneField == "":
		return source.Node{}, errNoKeyField
	}
	key.Name = []byte(d.tombstoneField)
	return source.Node{Kind: source.Object, Items: []source.Node{key}}, nil
}

// key reads a JSON object or string, and takes anything else as plain text.
func (d *decoder) key(text []byte) (source.Node, error) {
	if text[0] == '{' || text[0] == '"' {
		if key, err := d.keys.Parse(text); err == nil {
			return key, nil
		}
	}
	if !utf8.Valid(text) {
		return source.Node{}, errBinaryKey
	}
	return source.Node{Kind: source.Cell, Text: text}, nil
}
