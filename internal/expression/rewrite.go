package expression

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"

	"github.com/idemgraph/idemgraph/internal/suggest"
)

// visitor is called for each node, after those below it.
type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

func placeholder(i int) string { return fmt.Sprintf("_idemgraph_variable_%d_", i) }

// rewriter turns fields into calls that load them, and operators into calls that
// know about null and refuse to compare text with numbers.
type rewriter struct {
	variables []string
	// notFields are the functions called, and declared the names made by let.
	notFields map[ast.Node]bool
	declared  map[string]bool
	// paths has the field that each load stands for: so far, none for $env.
	paths map[ast.Node][]string
	err   error
}

// rewrite changes the tree, and returns the fields that it loads.
func rewrite(root *ast.Node, variables []string) ([]string, error) {
	r := rewriter{variables: variables, notFields: map[ast.Node]bool{}, declared: map[string]bool{}, paths: map[ast.Node][]string{}}
	ast.Walk(root, visitor(r.survey))
	ast.Walk(root, visitor(r.replace))
	var fields []string
	ast.Walk(root, visitor(func(node *ast.Node) {
		path, isLoad := r.paths[*node]
		if !isLoad {
			return
		}
		field := strings.Join(path, ".")
		if len(path) == 0 {
			field = Whole
		}
		if !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
		*node = call(loadFunction, &ast.IdentifierNode{Value: "$env"}, &ast.IntegerNode{Value: slices.Index(fields, field)})
	}))
	return fields, r.err
}

func call(name string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments}
}

func (r *rewriter) survey(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.VariableDeclaratorNode:
		r.declared[n.Name] = true
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			r.notFields[callee] = true
			r.checkFunction(callee.Value)
		}
	case *ast.BuiltinNode:
		r.checkFunction(n.Name)
	case *ast.ConditionalNode:
		if n.Cond == n.Exp1 {
			r.err = errors.New("write `a ?? b` in place of `a ?: b`")
		}
	case *ast.MemberNode:
		if name, ok := n.Property.(*ast.StringNode); ok && n.Method && name.Value == "Local" {
			r.err = errors.New("the method Local is not available, because it depends on the machine; use In(timezone(NAME))")
		}
	}
}

func (r *rewriter) checkFunction(name string) {
	known := append(slices.Sorted(maps.Keys(functions)), builtin.Names...)
	if name == "now" {
		r.err = errors.New("now() is not available: with a clock, the same input would give another graph on each run")
	} else if !slices.Contains(known, name) {
		r.err = fmt.Errorf("unknown function %s%s", name, suggest.Hint(name, known))
	}
}

func (r *rewriter) replace(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.StringNode:
		n.Value = r.expand(n.Value)
	case *ast.IdentifierNode:
		r.identifier(node, n)
	case *ast.MemberNode:
		r.member(node, n)
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			n.Node = condition(n.Node)
		}
	case *ast.ConditionalNode:
		n.Cond = condition(n.Cond)
	case *ast.BinaryNode:
		if _, compares := comparisons[n.Operator]; compares {
			*node = call(n.Operator, n.Left, n.Right)
		} else if slices.Contains([]string{"&&", "and", "||", "or"}, n.Operator) {
			n.Left, n.Right = condition(n.Left), condition(n.Right)
		}
	}
}

// condition wraps a node that may not be a bool.
func condition(node ast.Node) ast.Node {
	if c, ok := node.(*ast.CallNode); ok {
		if callee, ok := c.Callee.(*ast.IdentifierNode); ok && comparisons[callee.Value] != nil {
			return node
		}
	}
	return call(truthFunction, node)
}

func (r *rewriter) expand(text string) string {
	var pairs []string
	for i, value := range r.variables {
		pairs = append(pairs, placeholder(i), value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (r *rewriter) identifier(node *ast.Node, n *ast.IdentifierNode) {
	switch text := r.expand(n.Value); {
	case r.notFields[n] || r.declared[n.Value]:
	case text != n.Value:
		*node = literal(text)
	case text == "$env":
		r.paths[n] = nil
	case text == "null":
		*node = &ast.NilNode{}
	default:
		r.paths[n] = []string{text}
	}
}

func literal(text string) ast.Node {
	if n, err := strconv.Atoi(text); err == nil {
		return &ast.IntegerNode{Value: n}
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return &ast.FloatNode{Value: f}
	}
	return &ast.StringNode{Value: text}
}

// member makes a.b one field, so that only b is loaded and a may be null.
func (r *rewriter) member(node *ast.Node, n *ast.MemberNode) {
	path, isLoad := r.paths[n.Node]
	if !isLoad || n.Method {
		return
	}
	switch property := n.Property.(type) {
	case *ast.StringNode:
		r.paths[n.Node], *node = append(path, property.Value), n.Node
	case *ast.IntegerNode:
		r.paths[n.Node], *node = append(path, strconv.Itoa(property.Value)), n.Node
	}
}
