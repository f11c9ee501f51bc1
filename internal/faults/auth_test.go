package faults

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/cli"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/open"
)

// The password needs escaping in a URL, and its word shows in every spelling.
const (
	secretWord = "swordfish"
	password   = "a@" + secretWord + "/1"
)

func TestAuthentication(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.New(t, nebulatest.Options{Auth: true})
	for name, test := range map[string]func(*testing.T, *nebulatest.Cluster){
		"a wrong password is tried once":        tryAWrongPassword,
		"a writer is told what schema it lacks": loadAsAWriter,
		"no password shows":                     lookForThePassword,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cluster)
		})
	}
}

func tryAWrongPassword(t *testing.T, cluster *nebulatest.Cluster) {
	for _, via := range open.Vias {
		s := onCluster(t, cluster, via)
		s.target = cluster.URLAs(nebulatest.User, password, s.space.Name)
		s, proxy := s.behindProxy(cluster, passAll)
		hidesPassword(t, "the refusal", s.apply(0).exits(cli.ExitRefused, "IDEMGRAPH_PASSWORD").output())
		if got := proxy.connections.Load(); got != 1 {
			t.Errorf("--via %s made %d connections", via, got)
		}
	}
}

// asRole returns a site with an empty space, in which its account has a role.
func asRole(t *testing.T, cluster *nebulatest.Cluster, role string) *site {
	s := newSite(t, 1)
	s.space = cluster.NewSpace(t, "FIXED_STRING(16)")
	s.target = cluster.URLAs("a_"+role, password, s.space.Name)
	s.space.Query(fmt.Sprintf("CREATE USER a_%[1]s WITH PASSWORD %[2]q; GRANT ROLE %[1]s ON %[3]s TO a_%[1]s", role, password, s.space.Name))
	s.space.AwaitHeartbeats()
	return s
}

func loadAsAWriter(t *testing.T, cluster *nebulatest.Cluster) {
	s := asRole(t, cluster, "USER")
	refusal := s.apply(0).exits(cli.ExitRefused, "may not change the schema").stderr.String()
	s.space.Query(strings.Join(regexp.MustCompile(`CREATE (TAG|EDGE) .*;`).FindAllString(refusal, -1), " "))
	s.load(0)
	s.load(1)
}

func lookForThePassword(t *testing.T, cluster *nebulatest.Cluster) {
	s := asRole(t, cluster, "DBA")
	inURL := s.target
	bare := strings.Replace(inURL, url.UserPassword("a_DBA", password).String(), "a_DBA", 1)
	file := filepath.Join(s.dir, "password")
	must(t, os.WriteFile(file, []byte(password+"\n"), 0o600))
	for version, way := range []struct {
		target     string
		env, flags []string
	}{
		{target: inURL, flags: []string{"--verbose"}},
		{target: bare, env: []string{"IDEMGRAPH_PASSWORD=" + password}, flags: []string{"--verbose", "--log-format", "json"}},
		{target: bare, flags: []string{"--password-file", file}},
	} {
		s.target, s.env = way.target, way.env
		hidesPassword(t, "apply", s.apply(version, way.flags...).exits(cli.ExitDone).output())
		for _, command := range []string{"plan", "verify", "dump"} {
			hidesPassword(t, command, s.start(command, way.flags...).exits(cli.ExitDone).output())
		}
		for _, path := range s.stateFiles() {
			data, err := os.ReadFile(path)
			must(t, err)
			hidesPassword(t, path, string(data))
		}
	}
	hidesPassword(t, "the marker", fmt.Sprint(s.space.Query("MATCH (v:idemgraph_marker) RETURN v")))

	s.target = inURL + "?tls=true"
	hidesPassword(t, "a failure", s.apply(0, "--timeout", "1s").exits(cli.ExitFailed).output())
	s.target = inURL + "?tsl=true"
	hidesPassword(t, "a refusal", s.apply(0).exits(cli.ExitRefused).output())
}

func hidesPassword(t *testing.T, where, text string) {
	t.Helper()
	if strings.Contains(text, secretWord) {
		t.Errorf("the password shows in %s:\n%s", where, text)
	}
}
