package sourcetest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// SharedData returns the folder of a public data set that is kept beside the
// checkout, and skips the test if it is not there.
func SharedData(t *testing.T, set string) string {
	t.Helper()
	_, file, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(file), "..", "..", "..", "..", "shared", "data", set)
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("the data set %s is not here: %v", set, err)
	}
	return dir
}
