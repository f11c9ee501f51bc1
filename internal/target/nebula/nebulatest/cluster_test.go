package nebulatest

import (
	"reflect"
	"testing"
)

func TestRowsSurviveARestartOfEveryDaemon(t *testing.T) {
	c := New(t, Options{Auth: true, TLS: true, Zone: "UTC+08:00"})
	space := c.NewSpace(t, "FIXED_STRING(8)")
	space.Query("CREATE TAG t(n int, s string)")
	space.Await(`INSERT VERTEX t(n, s) VALUES "a":(1, "x")`)
	for _, d := range c.Daemons() {
		if err := d.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	const fetch = `FETCH PROP ON t "a" YIELD t.n, t.s`
	space.Await(fetch)
	if got, want := space.Query(fetch), [][]string{{"1", "x"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
