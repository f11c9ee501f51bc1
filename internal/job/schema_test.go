package job

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/yamlfile"
)

var update = flag.Bool("update", false, "write the job's JSON Schema")

// schema is the part of JSON Schema that a job needs.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []json.RawMessage  `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	// Others is a schema, or false.
	Others      any                `json:"additionalProperties,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

func ofType(types ...string) *schema { return &schema{Type: types} }

func anyOf(options ...*schema) *schema { return &schema{AnyOf: options} }

func listOf(item *schema) *schema { return &schema{Type: []string{"array"}, Items: item} }

func reference(name string) *schema { return &schema{Ref: "#/definitions/" + name} }

func oneWordOf(words ...string) *schema {
	s := &schema{}
	for _, word := range words {
		if word != "true" && word != "false" {
			word = `"` + word + `"`
		}
		s.Enum = append(s.Enum, json.RawMessage(word))
	}
	return anyOf(s, reference("variable"))
}

// generator follows the rules of decoder, in the spellings that the manual uses.
type generator struct {
	definitions map[string]*schema
	// comments has the doc comment of each package.Type.Field.
	comments map[string]string
}

func generateSchema(t *testing.T) string {
	columnType := oneWordOf(append(model.KindNames[:model.FixedString:model.FixedString], model.KindNames[model.FixedString+1:]...)...)
	columnType.AnyOf = append(columnType.AnyOf, &schema{Type: []string{"string"}, Pattern: `^(fixed_string\([0-9]+\)|int64)$`})
	g := &generator{comments: fieldComments(t, ".", "../source"), definitions: map[string]*schema{
		"text":     ofType("string", "number", "boolean", "null"),
		"variable": {Type: []string{"string"}, Pattern: `\$\{`},
		"type":     columnType,
	}}
	root := g.block(reflect.TypeFor[Job]())
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "idemgraph job", g.definitions
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text) + "\n"
}

func (g *generator) of(t reflect.Type) *schema {
	switch zero := reflect.New(t).Interface().(type) {
	case *source.HeaderOption:
		return anyOf(ofType("boolean"), g.of(reflect.TypeFor[[]string]()))
	case **TLS:
		return anyOf(ofType("boolean"), g.of(t.Elem()))
	case *Props:
		return &schema{Type: []string{"object", "null"}, Others: g.of(t.Elem())}
	case *Key, *[]string:
		return anyOf(g.of(t.Elem()), listOf(g.of(t.Elem())))
	case *time.Duration:
		return ofType("string")
	case *Prop:
		return anyOf(reference("type"), g.define(t))
	case shortForm:
		return anyOf(reference("text"), g.define(t))
	case Choice:
		return oneWordOf(zero.Choices()...)
	}
	switch t.Kind() {
	case reflect.Pointer:
		return g.of(t.Elem())
	case reflect.Struct:
		return g.define(t)
	case reflect.Slice:
		return listOf(g.of(t.Elem()))
	case reflect.Bool:
		return anyOf(ofType("boolean"), reference("variable"))
	case reflect.String:
		return reference("text")
	default:
		return anyOf(ofType("integer"), reference("variable"))
	}
}

func (g *generator) define(t reflect.Type) *schema {
	if _, known := g.definitions[t.String()]; !known {
		g.definitions[t.String()] = nil // A child has children.
		g.definitions[t.String()] = g.block(t)
	}
	return reference(t.String())
}

func (g *generator) block(t reflect.Type) *schema {
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: false}
	for _, f := range yamlfile.FieldsOf(t) {
		owner, member := t, t.FieldByIndex(f.Index)
		if inline := f.Index[:len(f.Index)-1]; len(inline) > 0 {
			owner = t.FieldByIndex(inline).Type
		}
		name := owner.String() + "." + member.Name
		switch name {
		case "job.Value.Type":
			s.Properties[f.Key] = reference("type")
		case "source.Options.Format":
			s.Properties[f.Key] = anyOf(oneWordOf(source.Formats...), reference("text"))
		default:
			s.Properties[f.Key] = g.of(f.Type)
		}
		s.Properties[f.Key].Description = g.comments[name]
		if !strings.HasSuffix(member.Tag.Get("yaml"), ",omitempty") {
			s.Required = append(s.Required, f.Key)
		}
	}
	return s
}

func fieldComments(t *testing.T, dirs ...string) map[string]string {
	comments := map[string]string{}
	for _, dir := range dirs {
		paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			owner := ""
			for node := range ast.Preorder(file) {
				switch node := node.(type) {
				case *ast.TypeSpec:
					owner = file.Name.Name + "." + node.Name.Name
				case *ast.Field:
					if len(node.Names) > 0 && node.Doc != nil {
						comments[owner+"."+node.Names[0].Name] = strings.Join(strings.Fields(node.Doc.Text()), " ")
					}
				}
			}
		}
	}
	return comments
}

func TestSchemaIsCurrent(t *testing.T) {
	want := generateSchema(t)
	if *update {
		if err := os.WriteFile("job.schema.json", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if Schema != want {
		t.Error("job.schema.json is out of date: run go generate ./internal/job")
	}
}

func validateBySchema(t *testing.T, text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("job.schema.json", document); err != nil {
		t.Fatal(err)
	}
	var instance any
	if err := yaml.Unmarshal([]byte(text), &instance); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("job.schema.json").Validate(instance)
}

func TestSchemaAcceptsTheExamples(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/*/job.yaml")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if err := validateBySchema(t, string(text)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	if len(paths) == 0 {
		t.Error("found no examples")
	}
}

func TestSchemaFindsMistakes(t *testing.T) {
	const sound = `{name: n, vid: hash, tls: {server_name: db}, space: {partitions: '${N}'}, sources: [{path: p, mirror: true, nulls: [NULL], header: [a],
	  connect: {tls: {ca: ca.pem}},	  vertices: [{tag: T, key: [0, {field: a}], props: {a: int, b: {type: fixed_string(3)}}, children: [{tag: C, type: E}]}]}]}`
	if err := validateBySchema(t, sound); err != nil {
		t.Fatal(err)
	}
	for right, wrong := range map[string]string{
		"name: n, ": "", "vid: hash": "vid: md5", "mirror": "mirorr", "'${N}'": "many", "a: int": "a: integer", "field": "column", ", type: E": "",
	} {
		if validateBySchema(t, strings.Replace(sound, right, wrong, 1)) == nil {
			t.Errorf("accepted %q in place of %q", wrong, right)
		}
	}
}
