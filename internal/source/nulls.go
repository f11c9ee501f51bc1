package source

// NullMarkers are the texts that stand for null, as in Options.Nulls.
type NullMarkers []string

// Match reports whether text is one of the markers.
func (m NullMarkers) Match(text []byte) bool {
	for _, marker := range m {
		if string(text) == marker {
			return true
		}
	}
	return false
}
