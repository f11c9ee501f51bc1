package importer

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
)

// logLevels leaves out INFO, which any other word means too.
var logLevels = map[string]slog.Level{
	"DEBUG": slog.LevelDebug, "WARN": slog.LevelWarn, "ERROR": slog.LevelError,
	"PANIC": slog.LevelError + 1, "FATAL": slog.LevelError + 1,
}

// Log writes nebula-importer's JSON lines.
type Log struct {
	*slog.Logger
	files []*os.File
}

// OpenLog returns the log that the config asks for, on stdout and in its files.
func (c *Config) OpenLog(stdout io.Writer) (*Log, error) {
	log := &Log{}
	var outputs []io.Writer
	if c.Log.Console == nil || *c.Log.Console {
		outputs = append(outputs, stdout)
	}
	for _, name := range c.Log.Files {
		file, err := appendTo(c.file.Path(name))
		if err != nil {
			return nil, errors.Join(model.Refusef("log.files: %w", err), log.Close())
		}
		log.files, outputs = append(log.files, file), append(outputs, file)
	}
	options := &slog.HandlerOptions{Level: logLevels[strings.ToUpper(c.Log.Level)], AddSource: true, ReplaceAttr: renameAttr}
	log.Logger = slog.New(slog.NewJSONHandler(io.MultiWriter(outputs...), options))
	for _, field := range c.Log.Fields {
		log.Logger = log.With(field.Key, field.Value)
	}
	return log, nil
}

// Close closes the log's files.
func (l *Log) Close() (err error) {
	for _, file := range l.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

func appendTo(name string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
}

// renameAttr spells the standard attributes as nebula-importer's logger does.
func renameAttr(_ []string, attr slog.Attr) slog.Attr {
	switch value := attr.Value.Any().(type) {
	case time.Time:
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
	case slog.Level:
		// The time comes with the level, so that it stands second.
		return slog.Group("", attr.Key, strings.ToLower(value.String()), "ts", time.Now().Format(time.RFC3339))
	case *slog.Source:
		folder, file := path.Split(value.File)
		return slog.String("caller", fmt.Sprintf("%s/%s:%d", path.Base(folder), file, value.Line))
	}
	return attr
}
