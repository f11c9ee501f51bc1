package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write what the manual's commands print into its pages")

var (
	// A fence is a block of code, with the name of a file if the text before it ends in "`NAME`:".
	fence = regexp.MustCompile("(?ms)(?:`([\\w.-]+)`:\n\n)?^```(\\w*)\n(.*?)^```$")
	// The only output that differs from run to run.
	duration = regexp.MustCompile(`Done in [\d.]+s`)
)

// TestManual follows each page from top to bottom in an empty folder: it writes
// the blocks that name a file, and runs the commands in the console blocks.
func TestManual(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	for _, name := range []string{"first-load.md", "keys.md", "sync.md", "permissions.md", "verify.md"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			followPage(t, filepath.Join("..", "..", "docs", name))
		})
	}
}

func followPage(t *testing.T, path string) {
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	dir, transcripts := t.TempDir(), 0
	actual := fence.ReplaceAllStringFunc(string(page), func(block string) string {
		parts := fence.FindStringSubmatch(block)
		file, language, body := parts[1], parts[2], parts[3]
		switch {
		case language == "console":
			transcripts++
			got := replay(t, dir, body)
			if got != body && !*update {
				t.Errorf("the page says\n%s\nbut this happens (-update accepts it):\n%s", body, got)
			}
			return strings.Replace(block, body, got, 1)
		case file != "":
			if err := os.WriteFile(filepath.Join(dir, file), []byte(body), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		return block
	})
	if transcripts == 0 {
		t.Error("the page has no console block")
	}
	if *update {
		if err := os.WriteFile(path, []byte(actual), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// replay runs a transcript's commands, and returns it with what they print.
func replay(t *testing.T, dir, transcript string) string {
	var got strings.Builder
	status := 0
	for line := range strings.Lines(transcript) {
		command, ok := strings.CutPrefix(line, "$ ")
		if !ok {
			continue
		}
		// Each command has a shell of its own, in which $? is that of the one before.
		// --quiet keeps out the progress lines of a slow machine.
		cmd := exec.Command("sh", "-c", fmt.Sprintf(`idemgraph() { command idemgraph "$@" --quiet; }; (exit %d); %s`, status, command))
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
			t.Fatal(err)
		}
		status = cmd.ProcessState.ExitCode()
		got.WriteString(line + duration.ReplaceAllString(string(out), "Done in 0.01s"))
	}
	return got.String()
}

// sqliteShell stands in for `sqlite3 FILE SQL`, which may not be installed.
func sqliteShell() {
	rows, err := querySQLite(os.Args[1], os.Args[2])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Print(formatRows(rows))
}
