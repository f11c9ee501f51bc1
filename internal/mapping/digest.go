package mapping

import (
	"crypto/sha256"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/source"
)

// spell writes part of a job with no trace of its layout or comments.
func (c *compiler) spell(part any) string {
	text, err := yaml.Marshal(part)
	if err != nil {
		c.refuse(0, "the job cannot be written as YAML: %w", err)
	}
	return string(text)
}

func (c *compiler) digest() {
	text := fmt.Appendf(nil, "%q %q %q %v %d %q\n", c.Name, c.job.VID, c.job.Zone, c.Space.IntIDs, c.Space.IDBytes, c.hidden)
	for _, src := range c.job.Sources {
		text = fmt.Appendf(text, "%q %q\n", src.Name(), c.spell(withoutAddress(src)))
	}
	for _, l := range c.Labels {
		text = fmt.Appendf(text, "%q %v %d %d %#v\n", l.Name, l.Edge, l.TTL, l.TTLColumn, l.Columns)
	}
	c.Digest = fmt.Sprintf("%x", sha256.Sum256(text))
}

// withoutAddress drops all that may hold a password, and expands the variables
// of the rest. A command that leaves one unset does not read the source.
func withoutAddress(src job.Source) job.Source {
	src.Path, src.URL, src.Connect, src.Fields = "", "", source.Connect{}, nil
	if options, err := src.Resolved(); err == nil {
		src.Options = options
	}
	return src
}
