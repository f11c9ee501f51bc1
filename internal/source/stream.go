package source

import "strings"

// IsStream reports whether the source is a topic of a message broker.
func (o Options) IsStream() bool {
	scheme, _, _ := strings.Cut(strings.ToLower(o.URL), "://")
	broker, _, _ := strings.Cut(scheme, "+")
	return broker == "kafka" || broker == "pulsar"
}
