package suggest

import "testing"

func TestNearest(t *testing.T) {
	keys := []string{"props", "path", "key", "vertices", "to"}
	for typed, want := range map[string]string{"porps": "props", "PATH": "path", "keys": "key", "vertexes": "vertices", "id": "", "mirror": "", "": ""} {
		if got := Nearest(typed, keys); got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}
