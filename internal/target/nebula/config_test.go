package nebula

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestParseURL(t *testing.T) {
	one := []string{"h:9669"}
	for url, want := range map[string]Config{
		"nebula://h/s":                       {Hosts: one, Space: "s", User: "root"},
		"nebula://:pw@h/s/":                  {Hosts: one, Space: "s", User: "root", Password: "pw"},
		"nebula://u:p@a:1,b,[::1],[::2]:3/s": {Hosts: []string{"a:1", "b:9669", "[::1]:9669", "[::2]:3"}, Space: "s", User: "u", Password: "p"},
		"nebula://u:a@b/c?d#e:f+%25@h/a%20b": {Hosts: one, Space: "a b", User: "u", Password: "a@b/c?d#e:f+%"},
		"nebula://h/s?tls=false&timeout=2m":  {Hosts: one, Space: "s", User: "root", Timeout: 2 * time.Minute},
		"nebula://h/s?trust_cache=true":      {Hosts: one, Space: "s", User: "root", TrustCache: true},
		"nebula://h/s?tls=true":              {Hosts: one, Space: "s", User: "root", TLS: &TLS{}},
		"nebula://h/s?tls=skip-verify":       {Hosts: one, Space: "s", User: "root", TLS: &TLS{SkipVerify: true}},
		"nebula://h/s?ca=/a&cert=c&key=k&server_name=n": {
			Hosts: one, Space: "s", User: "root", TLS: &TLS{CAFile: "/a", CertFile: "c", KeyFile: "k", ServerName: "n"},
		},
	} {
		if got, err := ParseURL(url); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v with password %q and TLS %+v, error %v", url, got, got.Password, got.TLS, err)
		}
	}
}

func TestBadURLsAreRefusedWithoutThePassword(t *testing.T) {
	for url, cause := range map[string]string{
		"http://u:secret@h/s":                  "does not start with",
		"nebula://u:secret@h":                  "names no space",
		"nebula://u:secret/s":                  "host 1",
		"nebula://u:secret@h,/s":               "host 2",
		"nebula://u:secret@h:70000/s":          "host 1",
		"nebula://u:secret%zz@h/s":             "%25",
		"nebula://h/s?password=secret":         `unknown option "password"`,
		"nebula://u:secret@h/s?tls=maybe":      "skip-verify",
		"nebula://u:secret@h/s?tls=false&ca=a": "contradicts",
		"nebula://u:secret@h/s?timeout=5":      "90s",
	} {
		_, err := ParseURL(url)
		if wantRefusal(t, err, cause); strings.Contains(err.Error(), "secret") {
			t.Errorf("%q shows the password", err)
		}
	}
}

func TestConfigPrintsNoPassword(t *testing.T) {
	config := Config{Hosts: []string{"a:1", "b:2"}, Space: "s", User: "u", Password: "secret"}
	for _, verb := range []string{"%s", "%v", "%+v", "%#v"} {
		if got, want := fmt.Sprintf(verb, config), "nebula://u@a:1,b:2/s"; got != want {
			t.Errorf("%s gives %s, want %s", verb, got, want)
		}
	}
}
