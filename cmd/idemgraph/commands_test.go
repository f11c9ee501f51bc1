package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// commands are what scripts can use besides testscript's own.
var commands = map[string]func(*testscript.TestScript, bool, []string){
	"exits":      positive(exits),
	"report":     positive(checkReport),
	"holds":      positive(holds),
	"graph":      positive(checkGraph),
	"save":       positive(saveDump),
	"expect":     positive(expect),
	"dataset":    positive(useDataset),
	"orderlines": positive(editOrderLines),
	"lines":      positive(writeLines),
	"replace":    positive(replaceText),
	"example":    positive(copyExample),
	"append":     positive(appendText),
	"repeat":     positive(repeat),
	"query":      positive(runQuery),
	"await":      positive(await),
}

func positive(run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command takes no !")
		}
		run(ts, args)
	}
}

// exits CODE PROGRAM ARG... runs a program that must exit with CODE.
func exits(ts *testscript.TestScript, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// report FIELD=JSON... checks the last line of stdout. A field may be a dotted path.
func checkReport(ts *testscript.TestScript, args []string) {
	lines := strings.Split(strings.TrimSpace(ts.ReadFile("stdout")), "\n")
	for _, arg := range args {
		path, want, _ := strings.Cut(arg, "=")
		got := json.RawMessage(lines[len(lines)-1])
		for name := range strings.SplitSeq(path, ".") {
			var object map[string]json.RawMessage
			ts.Check(json.Unmarshal(got, &object))
			got = object[name]
		}
		if string(got) != want {
			ts.Fatalf("%s is %s, want %s", path, got, want)
		}
	}
}

// lines FILE LINE... replaces a file.
func writeLines(ts *testscript.TestScript, args []string) {
	writeFile(ts, args[0], strings.Join(args[1:], "\n")+"\n")
}

// replace FILE OLD NEW edits a file, in which OLD must occur.
func replaceText(ts *testscript.TestScript, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s has no %q", args[0], args[1])
	}
	writeFile(ts, args[0], strings.ReplaceAll(text, args[1], args[2]))
}

// example NAME copies the files of an example into the working folder.
func copyExample(ts *testscript.TestScript, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS(filepath.Join(ts.Getenv("ROOT"), "examples", args[0]))))
}

// dataset NAME puts the folder of a public data set in $DATA, or skips the script.
func useDataset(ts *testscript.TestScript, args []string) {
	dir := filepath.Join(ts.Getenv("ROOT"), "..", "shared", "data", args[0])
	if _, err := os.Stat(dir); err != nil {
		ts.Value(testKey{}).(testscript.T).Skip(err)
	}
	ts.Setenv("DATA", dir)
}

// inline returns the content of the file that @FILE names, and any other argument as it is.
func inline(ts *testscript.TestScript, arg string) string {
	if file, ok := strings.CutPrefix(arg, "@"); ok {
		return strings.TrimSpace(ts.ReadFile(file))
	}
	return arg
}

func writeFile(ts *testscript.TestScript, name, text string) {
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o600))
}

var filler = regexp.MustCompile(`<(\w)\*(\d+)>`)

// append FILE TEXT adds text with Go's escapes, in which <x*3> stands for xxx.
func appendText(ts *testscript.TestScript, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	text = filler.ReplaceAllStringFunc(text, func(match string) string {
		parts := filler.FindStringSubmatch(match)
		n, err := strconv.Atoi(parts[2])
		ts.Check(err)
		return strings.Repeat(parts[1], n)
	})
	file, err := os.OpenFile(ts.MkAbs(args[0]), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	ts.Check(err)
	_, err = file.WriteString(text)
	ts.Check(errors.Join(err, file.Close()))
}

// repeat FIRST LAST FILE TEXT is append for each number, which replaces <n>.
func repeat(ts *testscript.TestScript, args []string) {
	first, firstErr := strconv.Atoi(args[0])
	last, lastErr := strconv.Atoi(args[1])
	ts.Check(errors.Join(firstErr, lastErr))
	for n := first; n <= last; n++ {
		number := strconv.Itoa(n)
		appendText(ts, []string{strings.ReplaceAll(args[2], "<n>", number), strings.ReplaceAll(args[3], "<n>", number)})
	}
}

func queryText(ts *testscript.TestScript, statement string) (string, error) {
	rows, err := ts.Value(queryKey{}).(query)(statement)
	return formatRows(rows), err
}

func formatRows(rows [][]string) string {
	var text strings.Builder
	for _, row := range rows {
		text.WriteString(strings.Join(row, "|") + "\n")
	}
	return text.String()
}

// query STATEMENT runs SQL or nGQL on the target, and prints cells parted by bars.
// @FILE stands for the statements in a file.
func runQuery(ts *testscript.TestScript, args []string) {
	text, err := queryText(ts, inline(ts, args[0]))
	ts.Check(err)
	_, err = fmt.Fprint(ts.Stdout(), text)
	ts.Check(err)
}

// await STATEMENT PATTERN repeats a query until its result matches.
func await(ts *testscript.TestScript, args []string) {
	pattern := regexp.MustCompile(args[1])
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		text, err := queryText(ts, args[0])
		if err == nil && pattern.MatchString(text) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("the last result was %q, with error %v", text, err)
		}
	}
}
