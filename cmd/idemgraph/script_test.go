package main

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func TestMain(m *testing.M) {
	// The scripts mostly wait for schema changes, so many can share a core.
	if err := flag.Set("test.parallel", "16"); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"idemgraph": main, "sqlite3": sqliteShell})
}

// TestCommand runs the scripts about the command line, which need no server.
func TestCommand(t *testing.T) {
	t.Parallel()
	runScripts(t, "command", "sqlite", newSQLite)
}

// TestSQLite and TestNebula run the same scripts, with the target in $TARGET.
func TestSQLite(t *testing.T) {
	t.Parallel()
	runScripts(t, "graph", "sqlite", newSQLite)
}

func TestNebula(t *testing.T) {
	t.Parallel()
	// A server that is not on UTC shows up any time that is sent without a zone.
	cluster := nebulatest.New(t, nebulatest.Options{Zone: "UTC+08:00"})
	runScripts(t, "graph", "nebula", func(env *testscript.Env) query {
		space := cluster.AbsentSpace(env.T().(testing.TB))
		env.Setenv("TARGET", space.URL)
		env.Setenv("SPACE", space.Name)
		return func(statement string) ([][]string, error) { return cluster.Query(space.Name, statement) }
	})
}

// A query reaches a script's target as its other users would.
type query func(statement string) ([][]string, error)

type (
	queryKey struct{}
	testKey  struct{}
)

func newSQLite(env *testscript.Env) query {
	path := filepath.Join(env.WorkDir, "graph.db")
	env.Setenv("TARGET", path)
	return func(sql string) ([][]string, error) { return querySQLite(path, sql) }
}

func querySQLite(path, sql string) (rows [][]string, err error) {
	conn, err := sqlite3.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	stmt, _, err := conn.Prepare(sql)
	if err != nil {
		return nil, err
	}
	for stmt.Step() {
		row := make([]string, stmt.ColumnCount())
		for i := range row {
			row[i] = stmt.ColumnText(i)
		}
		rows = append(rows, row)
	}
	return rows, stmt.Close()
}

// runScripts gives each script a new target. Lines may start with [sqlite] or [nebula].
func runScripts(t *testing.T, folder, kind string, newTarget func(*testscript.Env) query) {
	root, err := filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", folder),
		Cmds:                commands,
		RequireExplicitExec: true,
		Condition: func(name string) (bool, error) {
			if name != "sqlite" && name != "nebula" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return name == kind, nil
		},
		Setup: func(env *testscript.Env) error {
			env.Values[queryKey{}] = newTarget(env)
			env.Values[testKey{}] = env.T()
			env.Setenv("ROOT", root)
			return nil
		},
	})
}
