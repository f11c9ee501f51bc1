package cli

import (
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// console is standard error. On a terminal it keeps a status line below whatever
// else is written.
type console struct {
	out io.Writer
	// terminal is out, if that is a terminal on which a line can be redrawn.
	terminal *os.File

	mu     sync.Mutex
	status string
}

func newConsole(out io.Writer) *console {
	c := &console{out: out}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		c.terminal = f
	}
	return c
}

// Write prints whole lines above the status line.
func (c *console) Write(lines []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := io.WriteString(c.out, c.erase()+string(lines)+c.status); err != nil {
		return 0, err
	}
	return len(lines), nil
}

// setStatus replaces the status line, which is ASCII. An empty one removes it.
func (c *console) setStatus(status string) {
	if width, _, err := term.GetSize(int(c.terminal.Fd())); err == nil && width > 0 {
		status = status[:min(len(status), width-1)]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = io.WriteString(c.out, c.erase()+status) // A run does not fail for its progress bar.
	c.status = status
}

// erase blanks the status line without escape codes, which not every terminal has.
func (c *console) erase() string {
	if c.status == "" {
		return ""
	}
	return "\r" + strings.Repeat(" ", len(c.status)) + "\r"
}

// printable escapes whatever in a line could move the cursor, restyle the terminal
// or reorder the text.
func printable(line string) string {
	var b strings.Builder
	for len(line) > 0 {
		r, size := utf8.DecodeRuneInString(line)
		char := line[:size]
		if r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		b.WriteString(char)
		line = line[size:]
	}
	return b.String()
}
