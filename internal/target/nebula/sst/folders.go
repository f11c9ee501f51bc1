package sst

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

const (
	// ownPrefix tells our files from those of others.
	ownPrefix = "idemgraph-"
	// INGEST takes each file with liveSuffix, so a file has it only for that long.
	liveSuffix, draftSuffix = ".sst", ".part"
	lockName                = "idemgraph.lock"
	lockPoll                = 50 * time.Millisecond
)

// dataPath is a data_path of a storaged, whose address may be left unsaid.
type dataPath struct{ host, dir string }

// parseDataPaths reads DIR and HOST:PORT=DIR.
func parseDataPaths(specs []string) ([]dataPath, error) {
	if len(specs) == 0 {
		return nil, model.Refusef("--via sst needs --sst-dir DIR, the data_path of storaged")
	}
	var paths []dataPath
	for _, spec := range specs {
		p := dataPath{dir: spec}
		if host, dir, named := strings.Cut(spec, "="); named && isAddress(host) {
			p = dataPath{host, dir}
		}
		root, err := filepath.Abs(filepath.Join(p.dir, "nebula"))
		if err == nil {
			p.dir, err = filepath.EvalSymlinks(root)
		}
		if err != nil {
			return nil, model.Refusef("--sst-dir %s is not the data_path of a storaged, which holds a folder named nebula: %w", spec, err)
		}
		if slices.ContainsFunc(paths, func(other dataPath) bool { return other.dir == p.dir }) {
			return nil, model.Refusef("--sst-dir %s is given twice; each storaged has a data_path of its own", spec)
		}
		paths = append(paths, p)
	}
	// Runs that lock in the same order cannot wait for each other.
	slices.SortFunc(paths, func(a, b dataPath) int { return strings.Compare(a.dir, b.dir) })
	return paths, nil
}

func isAddress(text string) bool {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}

// folders are the places where the replicas of one space look for files.
type folders struct {
	// roots has the space's folder in each data_path, and byPart those that hold
	// each partition.
	roots  []string
	byPart [][]string
	// hub has, for each partition, the one whose folder takes its files. Partitions
	// that are sure to be in the same RocksDBs share one, since storaged ingests a
	// folder at a time and syncs the disk three times for each.
	hub   []int
	locks []*flock.Flock
}

// findFolders refuses unless there is a folder for every replica.
func findFolders(paths []dataPath, s *storage.Space) (*folders, error) {
	f := &folders{byPart: make([][]string, s.Partitions+1), hub: make([]int, s.Partitions+1)}
	hubs := map[string]int{}
	for _, part := range s.Parts() {
		unserved, unnamed := slices.Clone(s.Peers[part]), 0
		for _, p := range paths {
			root := filepath.Join(p.dir, strconv.Itoa(int(s.ID)))
			if !mayHold(root, part) || p.host != "" && !slices.Contains(s.Peers[part], p.host) {
				continue
			}
			if p.host == "" {
				unnamed++
			}
			unserved = slices.DeleteFunc(unserved, func(host string) bool { return host == p.host })
			f.roots, f.byPart[part] = append(f.roots, root), append(f.byPart[part], root)
		}
		if len(unserved) > unnamed {
			return nil, model.Refusef("partition %d is on %s, but %d of the --sst-dir folders hold it; "+
				"give the data_path of each, as --sst-dir DIR or --sst-dir HOST:PORT=DIR, or use --via storage",
				part, strings.Join(s.Peers[part], " and "), len(f.byPart[part]))
		}
		f.hub[part] = part
		if roots := f.byPart[part]; len(roots) == len(s.Peers[part]) && allLog(roots, part) {
			places := fmt.Sprintf("%q", slices.Concat(roots, slices.Sorted(slices.Values(s.Peers[part]))))
			hubs[places] = cmp.Or(hubs[places], part)
			f.hub[part] = hubs[places]
		}
	}
	slices.Sort(f.roots)
	f.roots = slices.Compact(f.roots)
	return f, nil
}

// mayHold goes by the raft logs, unless wal_path has put them elsewhere. A file
// in a folder that does not hold its partition is never read.
func mayHold(root string, part int) bool {
	if exists(filepath.Join(root, "wal")) {
		return exists(filepath.Join(root, "wal", strconv.Itoa(part)))
	}
	return exists(filepath.Join(root, "data"))
}

// allLog reports whether each root has raft logs of a partition. One that has moved
// away leaves an empty folder.
func allLog(roots []string, part int) bool {
	return !slices.ContainsFunc(roots, func(root string) bool {
		logs, _ := os.ReadDir(filepath.Join(root, "wal", strconv.Itoa(part)))
		return len(logs) == 0
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func downloads(root string) string { return filepath.Join(root, "download") }

// lock waits for other runs to finish with the folders, since any INGEST takes
// everybody's files.
func (f *folders) lock(ctx context.Context) error {
	for _, root := range f.roots {
		lock := flock.New(filepath.Join(root, lockName), flock.SetPermissions(0o644))
		if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
			if ctx.Err() == nil {
				err = model.Refusef("--sst-dir must be writable: %w", err)
			}
			return errors.Join(err, f.unlock())
		}
		f.locks = append(f.locks, lock)
	}
	return nil
}

func (f *folders) unlock() error {
	var err error
	for _, lock := range f.locks {
		err = errors.Join(err, lock.Close())
	}
	f.locks = nil
	return err
}

// each visits the entries of every partition's folder, and then that folder.
func (f *folders) each(visit func(dir string, names []string) error) error {
	for _, root := range f.roots {
		parts, err := os.ReadDir(downloads(root))
		if ignoreAbsence(err) != nil {
			return err
		}
		for _, part := range parts {
			if part.Type().IsRegular() {
				continue
			}
			dir := filepath.Join(downloads(root), part.Name())
			entries, err := os.ReadDir(dir)
			if err != nil {
				return err
			}
			names := make([]string, len(entries))
			for i, entry := range entries {
				names[i] = entry.Name()
			}
			if err := visit(dir, names); err != nil {
				return err
			}
		}
	}
	return nil
}

// refuseForeign fails if INGEST would take a file that is not ours.
func (f *folders) refuseForeign() error {
	return f.each(func(dir string, names []string) error {
		for _, name := range names {
			if strings.HasSuffix(name, liveSuffix) && !strings.HasPrefix(name, ownPrefix) {
				return model.Refusef("%s was not written by idemgraph, and INGEST would put its rows over newer ones; "+
					"move it away, or use --via storage", filepath.Join(dir, name))
			}
		}
		return nil
	})
}

// sweep removes our files, those of killed runs included, and the folders that
// are then empty.
func (f *folders) sweep() error {
	return f.each(func(dir string, names []string) error {
		for _, name := range names {
			if strings.HasPrefix(name, ownPrefix) {
				if err := ignoreAbsence(os.Remove(filepath.Join(dir, name))); err != nil {
					return err
				}
			}
		}
		// These fail on a link, or if others have files there, as they should.
		_ = syscall.Rmdir(dir)
		_ = syscall.Rmdir(filepath.Dir(dir))
		return nil
	})
}

func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// file is one table, with a copy for each replica of its partition. The copies
// cannot be links, since a storaged that moves files writes to them.
type file struct {
	part int
	// paths lack their suffix.
	paths []string
	open  []*os.File
	size  int
}

// create starts a draft. storaged may run as another user, whatever our umask.
func (f *folders) create(part int, name string) (*file, error) {
	out := &file{part: part}
	for _, root := range f.byPart[part] {
		dir := filepath.Join(downloads(root), strconv.Itoa(f.hub[part]))
		path := filepath.Join(dir, fmt.Sprint(ownPrefix, part, "-", name))
		err := errors.Join(makeReadableDir(downloads(root)), makeReadableDir(dir))
		var draft *os.File
		if err == nil {
			draft, err = os.Create(path + draftSuffix)
		}
		if err == nil {
			out.paths, out.open = append(out.paths, path), append(out.open, draft)
			err = draft.Chmod(0o644)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("write to --sst-dir: %w", err), out.Close())
		}
	}
	return out, nil
}

func makeReadableDir(dir string) error {
	err := os.Mkdir(dir, 0o755)
	switch {
	case err == nil:
		return os.Chmod(dir, 0o755)
	case errors.Is(err, fs.ErrExist):
		return nil
	default:
		return err
	}
}

func (f *file) Write(data []byte) (int, error) {
	for _, draft := range f.open {
		if _, err := draft.Write(data); err != nil {
			return 0, fmt.Errorf("write to --sst-dir: %w", err)
		}
	}
	f.size += len(data)
	return len(data), nil
}

// Close does not sync: storaged syncs its own copy, and ours is soon removed.
func (f *file) Close() error {
	var err error
	for _, draft := range f.open {
		err = errors.Join(err, draft.Close())
	}
	f.open = nil
	return err
}

// publish lets INGEST see the file.
func (f *file) publish() error {
	for _, path := range f.paths {
		if err := os.Rename(path+draftSuffix, path+liveSuffix); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes a published file, unless storaged has moved it.
func (f *file) remove() error {
	var err error
	for _, path := range f.paths {
		err = errors.Join(err, ignoreAbsence(os.Remove(path+liveSuffix)))
	}
	return err
}
