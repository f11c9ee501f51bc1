package simulation

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// folder is the content of a state folder, by path.
type folder map[string][]byte

func readFolder(dir string) (folder, error) {
	content := folder{}
	return content, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content[path], err = os.ReadFile(path)
		}
		return either(errors.Is(err, fs.ErrNotExist), nil, err)
	})
}

// replace makes dir hold exactly f.
func (f folder) replace(dir string) error {
	err := os.RemoveAll(dir)
	for path, content := range f {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
	}
	return err
}

func damageState(dir, how string, choice int) error {
	if how == stateLost {
		return os.RemoveAll(dir)
	}
	f, err := readFolder(dir)
	maps.DeleteFunc(f, func(_ string, content []byte) bool { return len(content) == 0 })
	if err != nil || len(f) == 0 {
		return err
	}
	path := slices.Sorted(maps.Keys(f))[choice%len(f)]
	content := f[path]
	at := choice / 8 % len(content)
	switch how {
	case stateOneLost:
		return os.Remove(path)
	case stateCut:
		content = content[:at]
	case stateFlipped:
		content[at] ^= 1 << (choice % 8)
	}
	return os.WriteFile(path, content, 0o600)
}
