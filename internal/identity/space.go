package identity

import (
	"cmp"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
)

// idBytes is the width of each scheme's ids: exact for the hashes, and for keys
// the width of a space that is created with no vid_type.
var idBytes = map[job.VID]int{job.VIDHash: 16, job.VIDHash128: 32, job.VIDKey: 64}

// SpaceFor returns the space that a job writes to: the stored one, or the one
// to create. It refuses a scheme whose ids cannot fit.
func SpaceFor(j *job.Job, stored *model.Schema) (model.Space, error) {
	scheme := cmp.Or(j.VID, job.VIDHash)
	space := model.Space{IDBytes: idBytes[scheme], Partitions: j.Space.Partitions, Replicas: j.Space.Replicas}
	if j.Space.VIDType != "" {
		switch t, ok := model.ParseType(j.Space.VIDType); {
		case ok && t.Kind == model.Int64:
			space.IntIDs = true
		case ok && t.Kind == model.FixedString:
			space.IDBytes = t.Size
		default:
			return space, j.Refusef(j.Space.Line, "vid_type must be INT64 or FIXED_STRING(N), not %q", j.Space.VIDType)
		}
	}
	if stored.Exists && (stored.Space.IntIDs || stored.Space.IDBytes > 0) {
		space = stored.Space
	} else if stored.Exists && len(stored.Labels) > 0 {
		// The ids are text of any length, so the job gives only the width.
		space.IntIDs = false
	}
	switch {
	case space.IntIDs && scheme == job.VIDHash128:
		return space, j.Refusef(j.Space.Line, "`vid: hash128` makes ids of 32 bytes, which an INT64 space cannot hold; use `vid: hash`")
	case space.IntIDs:
		space.IDBytes = 8
	case scheme != job.VIDKey && space.IDBytes < idBytes[scheme]:
		return space, j.Refusef(j.Space.Line, "`vid: %s` makes ids of %d bytes, but the space's vid_type is FIXED_STRING(%d); use a wider space, or `vid: key`",
			scheme, idBytes[scheme], space.IDBytes)
	}
	return space, nil
}
