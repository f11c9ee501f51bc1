package pulsar

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

// denialWatch is the client's log, which is the only place where it says that a
// login or a certificate was turned down. It would try again until its timeout.
type denialWatch struct{ deny func(error) }

func (denialWatch) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w denialWatch) WithGroup(string) slog.Handler                  { return w }

func (w denialWatch) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		if err, ok := attr.Value.Any().(error); ok {
			if err = remote.RefuseUntrusted(err); errors.Is(err, model.ErrRefused) {
				w.deny(err)
			}
		}
	}
	return w
}

func (w denialWatch) Handle(_ context.Context, record slog.Record) error {
	answer, refused := strings.CutPrefix(record.Message, "Failed to establish connection with broker: ")
	if refused && strings.Contains(strings.ToLower(answer), "authenticat") {
		w.deny(model.Refusef("the broker answered %s: check the credentials", answer))
	}
	return nil
}
