package mapping

import (
	"slices"

	"github.com/idemgraph/idemgraph/internal/job"
)

// tagUse is what the whole job says of a tag. An end needs it before the
// mappings further down the file are compiled.
type tagUse struct {
	// mappings counts the vertices and children that have the tag.
	mappings    int
	namespaces  []string
	keepsBlanks bool
	// by are the fields by which ends look for the tag.
	by []string
}

type tagSurvey map[string]*tagUse

func surveyTags(j *job.Job) tagSurvey {
	s := tagSurvey{}
	for _, src := range j.Sources {
		for _, v := range src.Vertices {
			at := site{trim: true}.trimming(src.Trim).trimming(v.Trim)
			if len(v.Key) == 1 {
				at = at.trimming(v.Key[0].Trim)
			}
			s.use(v.Tag).keepsBlanks = s.use(v.Tag).keepsBlanks || !at.trim
			s.mapping(v.Tag, v.Namespace, v.Links, v.Children)
		}
		for _, e := range src.Edges {
			s.end(e.From)
			s.end(e.To)
		}
	}
	return s
}

func (s tagSurvey) use(tag string) *tagUse {
	if s[tag] == nil {
		s[tag] = &tagUse{}
	}
	return s[tag]
}

func (s tagSurvey) mapping(tag string, namespace *string, links []job.Link, children []job.Child) {
	use := s.use(tag)
	use.mappings++
	use.namespaces = appendNew(use.namespaces, namespaceOf(tag, namespace))
	for _, link := range links {
		s.end(link.To)
	}
	for _, child := range children {
		s.mapping(child.Tag, child.Namespace, child.Links, child.Children)
	}
}

func (s tagSurvey) end(e job.End) {
	for _, tag := range e.Tag {
		if e.By != "" {
			s.use(tag).by = appendNew(s.use(tag).by, e.By)
		}
	}
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func namespaceOf(tag string, namespace *string) string {
	if namespace != nil {
		return *namespace
	}
	return tag
}

// namespaceOfTag returns the namespace that an end takes from its tag.
func (c *compiler) namespaceOfTag(line int, tag string, mustBeOne bool) string {
	use := c.tags[tag]
	if use == nil || len(use.namespaces) == 0 {
		return tag
	}
	if mustBeOne && len(use.namespaces) > 1 && c.job.VID != job.VIDKey {
		c.refuse(line, "%s is loaded in the namespaces %q: say which one this end means, with `namespace:`", tag, use.namespaces)
	}
	return use.namespaces[0]
}

func (c *compiler) loadedTags() []string {
	var tags []string
	for tag, use := range c.tags {
		if use.mappings > 0 {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	return tags
}
