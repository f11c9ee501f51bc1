package remote

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

func TestParse(t *testing.T) {
	got, err := Parse("SFTP://ann%40corp:p@ss%2F@a,b:2,[::1]/in/100%?#.csv", source.Connect{KeyFile: "id"}, "/job")
	want := Address{
		Scheme: "sftp", Host: "a,b:2,[::1]", Path: "in/100%?#.csv",
		Connect: source.Connect{User: "ann@corp", Password: "p@ss/", KeyFile: "/job/id"},
	}
	if got != want || err != nil {
		t.Fatalf("got %#v, %v, want %#v", got, err, want)
	}
	if hosts := got.Hosts("22"); !slices.Equal(hosts, []string{"a:22", "b:2", "[::1]:22"}) {
		t.Errorf("the hosts are %q", hosts)
	}
}

func TestMalformedURLShowsNoPassword(t *testing.T) {
	for _, location := range []string{"ftp://ann:hush/hush@host/a.csv", "ftp://ann:hush%@host/a.csv"} {
		if _, err := Parse(location, source.Connect{}, ""); !errors.Is(err, model.ErrRefused) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gives %v", location, err)
		}
	}
}
