package remote

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/files"
)

const globCharacters = `*?[{\`

var errBadGlob = model.Refusef(`the glob is malformed: close each [ and {, or put \ before it`)

// FindKeys is Driver.Find for a bucket. stat fails with fs.ErrNotExist for an
// absent key. list visits the objects under a prefix, and may leave out those
// with a further slash unless deep is true. An object that has the pattern as
// its very name wins over the pattern's meaning as a glob.
func FindKeys(
	pattern string,
	stat func(key string) (files.Object, error),
	list func(prefix string, deep bool, visit func(files.Object)) error,
) ([]files.Object, error) {
	if pattern == "" || strings.HasSuffix(pattern, "/") {
		return nil, refuseFolder(pattern)
	}
	object, err := stat(pattern)
	wild := strings.IndexAny(pattern, globCharacters)
	switch {
	case err == nil:
		return []files.Object{object}, nil
	case wild < 0 && errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case wild < 0:
		return nil, err
	case !doublestar.ValidatePattern(pattern):
		return nil, errBadGlob
	}
	var objects []files.Object
	deep := strings.Contains(pattern[wild:], "/") || strings.Contains(pattern, "**")
	err = list(pattern[:wild], deep, func(object files.Object) {
		if !strings.HasSuffix(object.Key, "/") && doublestar.MatchUnvalidated(pattern, object.Key) && !hidden(pattern, object.Key) {
			objects = append(objects, object)
		}
	})
	return objects, err
}

// hidden reports whether a part of key starts with a dot that only a wildcard matches.
func hidden(pattern, key string) bool {
	for part := range strings.SplitSeq(key, "/") {
		if strings.HasPrefix(part, ".") && !slices.ContainsFunc(strings.Split(pattern, "/"), func(spelt string) bool {
			return strings.HasPrefix(spelt, ".") && doublestar.MatchUnvalidated(spelt, part)
		}) {
			return true
		}
	}
	return false
}

func refuseFolder(folder string) error {
	return model.Refusef("it is a folder: name its files with a glob, such as %s", path.Join(folder, "*.csv"))
}
