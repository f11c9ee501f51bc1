package cli

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
)

func (a *app) newLogger() *slog.Logger {
	level := slog.LevelInfo
	switch {
	case a.verbose:
		level = slog.LevelDebug
	case a.quiet:
		level = slog.LevelWarn
	}
	if a.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(a.console, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(plainHandler{out: a.console, level: level})
}

func warnAll(log *slog.Logger, warnings []string) {
	for _, warning := range warnings {
		log.Warn(warning)
	}
}

// plainHandler logs for people: "warning: retrying (error: connection refused)".
type plainHandler struct {
	out   io.Writer
	level slog.Level
	attrs []slog.Attr
}

var levelPrefixes = map[slog.Level]string{slog.LevelWarn: "warning: ", slog.LevelError: "error: "}

func (h plainHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h plainHandler) Handle(_ context.Context, r slog.Record) error {
	attrs := slices.AppendSeq(slices.Clone(h.attrs), r.Attrs)
	text := levelPrefixes[r.Level] + r.Message
	if len(attrs) > 0 {
		details := make([]string, len(attrs))
		for i, attr := range attrs {
			details[i] = attr.Key + ": " + attr.Value.Resolve().String()
		}
		text += " (" + strings.Join(details, ", ") + ")"
	}
	// Indenting further lines keeps them from passing for messages of their own.
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	_, err := io.WriteString(h.out, strings.Join(lines, "\n  ")+"\n")
	return err
}

func (h plainHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

// WithGroup ignores the group, which people do not need.
func (h plainHandler) WithGroup(string) slog.Handler { return h }
