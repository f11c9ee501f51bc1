// Package expression compiles and runs a job's expr-lang expressions. They have
// no clock and no randomness, and read their fields only when they need them.
//
// Values are nil, bool, int, float64, string, time.Time, time.Duration, []any
// and map[string]any.
package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/optimizer"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/idemgraph/idemgraph/internal/job"
)

// Whole is the entry of Expression.Fields that stands for all of $env.
const Whole = "$item"

// Expression is compiled, and may be run concurrently.
type Expression struct {
	// Fields are the names, dotted paths and positions that it reads.
	Fields []string
	// Variables are the values of its ${VAR}s. They may be secret.
	Variables []string
	program   *vm.Program
}

// Env gives an expression its fields.
type Env interface {
	// Field returns the value of Expression.Fields[i].
	Field(i int) (any, error)
}

// Compile checks an expression. A ${VAR} in it is part of a string, or by itself
// a number or a string; it is never code.
func Compile(text string) (*Expression, error) {
	e := &Expression{}
	text, err := job.ExpandWith(text, func(value string) string {
		e.Variables = append(e.Variables, value)
		return placeholder(len(e.Variables) - 1)
	})
	if err != nil {
		return nil, err
	}
	config := conf.CreateNew()
	addFunctions(config)
	tree, err := parser.ParseWithConfig(text, config)
	if err != nil {
		return nil, e.plain(err)
	}
	if e.Fields, err = rewrite(&tree.Node, e.Variables); err != nil {
		return nil, err
	}
	if _, err := checker.Check(tree, config); err != nil {
		return nil, e.plain(err)
	}
	if err := optimizer.Optimize(&tree.Node, config); err != nil {
		return nil, e.plain(err)
	}
	if e.program, err = compiler.Compile(tree, config); err != nil {
		return nil, e.plain(err)
	}
	return e, nil
}

// plain reduces the library's error to one line that shows no variable's value.
func (e *Expression) plain(err error) error {
	message := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		if own, ok := errors.AsType[ownError](located.Prev); ok {
			return own.error
		}
		message = located.Message
	}
	for _, secret := range e.Variables {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "${...}")
		}
	}
	if strings.Contains(message, "nil") {
		message += "; an empty field is null, and `field ?? \"\"` gives it a default"
	}
	return errors.New(message)
}

// ownError carries an error of ours or of an Env through the library unchanged.
type ownError struct{ error }

// Machine runs expressions, on one goroutine. Its zero value is ready.
type Machine struct{ vm vm.VM }

// Eval returns the expression's value.
func (m *Machine) Eval(e *Expression, env Env) (any, error) {
	result, err := m.vm.Run(e.program, env)
	if err != nil {
		return nil, e.plain(err)
	}
	return result, nil
}

// Test runs a condition. Null is false, and text is read as a bool.
func (m *Machine) Test(e *Expression, env Env) (bool, error) {
	result, err := m.Eval(e, env)
	if err != nil {
		return false, err
	}
	holds, err := truth(result)
	if err != nil {
		return false, fmt.Errorf("the result %w", err)
	}
	return holds, nil
}
