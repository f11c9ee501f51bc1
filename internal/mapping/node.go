package mapping

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/value"
)

// jsonText spells a node as compact JSON, its members in their written order.
func (m *Mapper) jsonText(node *source.Node) []byte {
	start := len(m.bytes)
	m.bytes = appendJSON(m.bytes, node)
	return m.since(start)
}

func appendJSON(dst []byte, node *source.Node) []byte {
	brackets := "[]"
	switch node.Kind {
	case source.Null:
		return append(dst, "null"...)
	case source.Bool:
		return append(dst, node.Text...)
	case source.Cell, source.String:
		return value.AppendQuoted(dst, node.Text)
	case source.Number:
		if bytes.ContainsAny(node.Text, "NI") { // JSON has no NaN or Inf
			return value.AppendQuoted(dst, node.Text)
		}
		return append(dst, node.Text...)
	case source.Object:
		brackets = "{}"
	case source.List:
	}
	dst = append(dst, brackets[0])
	for i := range node.Items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if node.Kind == source.Object {
			dst = append(value.AppendQuoted(dst, node.Items[i].Name), ':')
		}
		dst = appendJSON(dst, &node.Items[i])
	}
	return append(dst, brackets[1])
}

// operandOfNode gives a node the form that it has in expressions.
func operandOfNode(node *source.Node) any {
	switch node.Kind {
	case source.Null:
		return nil
	case source.Bool:
		return string(node.Text) == "true"
	case source.Number:
		if n, err := strconv.Atoi(string(node.Text)); err == nil {
			return n
		}
		f, _ := strconv.ParseFloat(string(node.Text), 64)
		return f
	case source.List:
		list := make([]any, len(node.Items))
		for i := range list {
			list[i] = operandOfNode(&node.Items[i])
		}
		return list
	case source.Object:
		object := make(map[string]any, len(node.Items))
		for i := range node.Items {
			object[string(node.Items[i].Name)] = operandOfNode(&node.Items[i])
		}
		return object
	default:
		return string(node.Text)
	}
}

// textOfNode gives a scalar as it was written, a null as the empty text, and a
// row or other collection as a list of such texts.
func textOfNode(node *source.Node) any {
	if isScalar(node) {
		return string(node.Text)
	}
	list := make([]any, len(node.Items))
	for i := range list {
		list[i] = textOfNode(&node.Items[i])
	}
	return list
}

// nodeOf spells the result of an expression as a typed source would, so that it
// is checked like any other value.
func nodeOf(result any) (source.Node, error) {
	switch v := result.(type) {
	case nil:
		return source.Node{}, nil
	case string:
		if !utf8.ValidString(v) {
			return source.Node{}, errors.New("the result is not valid UTF-8")
		}
		return source.Node{Kind: source.String, Text: []byte(v)}, nil
	case bool:
		return source.Node{Kind: source.Bool, Text: strconv.AppendBool(nil, v)}, nil
	case float64:
		return source.Node{Kind: source.Number, Text: value.Append(nil, model.Type{Kind: model.Double}, model.FloatValue(v))}, nil
	case time.Time:
		return source.Node{Kind: source.String, Text: appendTime(v)}, nil
	case time.Duration:
		return nodeOf(v.String())
	}
	switch v := reflect.ValueOf(result); {
	case v.CanInt():
		return source.Node{Kind: source.Number, Text: strconv.AppendInt(nil, v.Int(), 10)}, nil
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Map:
		return nodeOfCollection(v)
	default:
		return source.Node{}, fmt.Errorf("the result, of the type %T, cannot be stored", result)
	}
}

// appendTime spells a time as dump does, unless that would lose something.
func appendTime(t time.Time) []byte {
	if _, offset := t.Zone(); offset != 0 || t.Nanosecond()%1000 != 0 {
		return t.AppendFormat(nil, time.RFC3339Nano)
	}
	return value.Append(nil, model.Type{Kind: model.DateTime}, model.IntValue(t.UnixMicro()))
}

func nodeOfCollection(v reflect.Value) (source.Node, error) {
	node := source.Node{Kind: source.List}
	if v.Kind() == reflect.Map {
		node.Kind = source.Object
	}
	for key, member := range v.Seq2() {
		item, err := nodeOf(member.Interface())
		if err != nil {
			return node, err
		}
		if node.Kind == source.Object {
			item.Name = fmt.Append(nil, key)
		}
		node.Items = append(node.Items, item)
	}
	slices.SortStableFunc(node.Items, func(a, b source.Node) int { return bytes.Compare(a.Name, b.Name) })
	return node, nil
}

// appendPieces cuts text at each separator. Pieces lose the blanks around them,
// and an empty one is null.
func appendPieces(pieces []source.Node, text, separator []byte) []source.Node {
	for more := true; more; {
		var piece source.Node
		piece.Text, text, more = bytes.Cut(text, separator)
		if piece.Text = value.Trim(piece.Text); len(piece.Text) > 0 {
			piece.Kind = source.Cell
		}
		pieces = append(pieces, piece)
	}
	return pieces
}
