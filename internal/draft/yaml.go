package draft

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/job"
)

var (
	// bare is text that any YAML reader takes for text, unless it is a keyword.
	bare    = regexp.MustCompile(`^([\pL_$/]|\.\.?/)[\pL\pN_$./ -]*$`)
	keyword = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// spelt is text whose variables are meant.
func spelt(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	if strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		n.Style = yaml.DoubleQuotedStyle
	} else if !bare.MatchString(s) || keyword.MatchString(s) {
		n.Style = yaml.SingleQuotedStyle
	}
	return n
}

// text is text that the job will read exactly as it is.
func text(s string) *yaml.Node { return spelt(job.Literal(s)) }

// texts is a list on one line.
func texts(items []string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		n.Content = append(n.Content, text(item))
	}
	return n
}

// block is a YAML mapping.
type block struct{ *yaml.Node }

func newBlock() block { return block{&yaml.Node{Kind: yaml.MappingNode}} }

// newLine returns a block that stands on one line.
func newLine() block { return block{&yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}} }

// set adds an entry below its comments.
func (b block) set(key string, value *yaml.Node, comments ...string) block {
	name := text(key)
	name.HeadComment = comment(comments...)
	b.Content = append(b.Content, name, value)
	return b
}

// setText adds an entry unless its text is empty.
func (b block) setText(key, value string) block {
	if value == "" {
		return b
	}
	return b.set(key, text(value))
}

// setAll adds a list of blocks or a block of entries, unless it is empty.
func (b block) setAll(key string, kind yaml.Kind, content []*yaml.Node) block {
	if len(content) == 0 {
		return b
	}
	return b.set(key, &yaml.Node{Kind: kind, Content: content})
}

// explained returns the block below its comments.
func (b block) explained(comments ...string) *yaml.Node {
	b.HeadComment = comment(comments...)
	return b.Node
}

const commentWidth = 100

// comment wraps paragraphs, and escapes whatever could end a comment's line.
func comment(paragraphs ...string) string {
	var lines []string
	for _, paragraph := range paragraphs {
		line := "#"
		for word := range strings.FieldsSeq(paragraph) {
			if strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
				word = strings.Trim(strconv.QuoteToASCII(word), `"`)
			}
			if len(line)+len(word) >= commentWidth && line != "#" {
				lines, line = append(lines, line), "#"
			}
			line += " " + word
		}
		if line != "#" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}
