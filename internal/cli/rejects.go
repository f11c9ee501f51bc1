package cli

import (
	"os"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/sql"
)

// checkRejectsFile refuses a --rejects that names the job, its target, its password
// or one of its sources, since a run replaces that file or removes it.
func (a *app) checkRejectsFile(j *job.Job) error {
	rejects, err := os.Stat(a.engine.RejectsFile)
	if err != nil {
		return nil // there is no file to lose
	}
	// A place that cannot be resolved or listed is reported by whatever opens it.
	target, _ := j.TargetURL()
	files := []string{j.File, target, a.target, a.passwordFile, j.Path(j.PasswordFile)}
	for i := range j.Sources {
		options, _ := j.Sources[i].Resolved()
		path := j.Path(options.Path)
		matches, _ := doublestar.FilepathGlob(path)
		files = append(append(files, path, j.Path(sql.SQLiteFile(options.URL))), matches...)
	}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && os.SameFile(info, rejects) {
			return model.Refusef("--rejects would overwrite %s, which the job uses: name another file", file)
		}
	}
	return nil
}
