package importer_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

var (
	// outside has nebula-importer's examples, and the graphs that it makes of them.
	outside = filepath.Join("..", "..", "..", "shared", "importer")
	// checkout, if it is set, has its source, with more configs.
	checkout = os.Getenv("NEBULA_IMPORTER_SOURCE")
)

func need(t *testing.T, folder string) {
	t.Helper()
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("nebula-importer's configs are absent: %v", err)
	}
}

// runImporter runs the real nebula-importer, and skips the test if there is none.
func runImporter(t *testing.T, config string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), importerPath(t), "-c", config).CombinedOutput(); err != nil {
		t.Fatalf("nebula-importer: %v\n%s", err, output)
	}
}

func importerPath(t *testing.T) string {
	t.Helper()
	path, err := exec.LookPath("nebula-importer")
	if err != nil {
		t.Skip("nebula-importer is not installed")
	}
	return path
}

var (
	addressKey = regexp.MustCompile(`address: ".*:9669"`)
	spaceKey   = regexp.MustCompile(`spaceName: (\w+)`)
	waitKey    = regexp.MustCompile(`wait: \d+s`)
	// The settings of storaged are shared with the other tests.
	serverSetting = regexp.MustCompile(`UPDATE CONFIGS .*;`)
)

// adopt copies a folder of configs, pointed at the site's space.
func (s *site) adopt(folder, wait string) {
	servertest.Must(s.T, os.CopyFS(s.dir, os.DirFS(folder)))
	servertest.Must(s.T, os.MkdirAll(filepath.Join(s.dir, "logs"), 0o700))
	configs, err := filepath.Glob(filepath.Join(s.dir, "*.yaml"))
	servertest.Must(s.T, err)
	for _, config := range configs {
		text := readFile(s.T, config)
		text = strings.ReplaceAll(text, spaceKey.FindStringSubmatch(text)[1], s.space.Name)
		text = addressKey.ReplaceAllString(text, "address: "+s.cluster.Graphd[0].Addr)
		text = serverSetting.ReplaceAllString(waitKey.ReplaceAllString(text, "wait: "+wait), "SHOW HOSTS;")
		s.write(filepath.Base(config), text)
	}
}

func sorted(lines string) string {
	return strings.Join(slices.Sorted(strings.Lines(lines)), "")
}

func TestBasicExamples(t *testing.T) {
	t.Parallel()
	need(t, outside)
	ways := map[string]func(s *site, config string) (graph string){
		"config": func(s *site, config string) string {
			s.run("-c", config).expect(s.T, 0)
			return s.graph()
		},
		"storage": func(s *site, config string) string {
			s.run("-c", config, "--via", "storage").expect(s.T, 0)
			return s.graph()
		},
		"sst": func(s *site, config string) string {
			s.run("-c", config, "--via", "sst", "--sst-dir", s.cluster.Storaged[0].DataPath).expect(s.T, 0)
			return s.graph()
		},
		"state": func(s *site, config string) string {
			s.run("-c", config, "--state", filepath.Join(s.dir, "state")).expect(s.T, 0)
			return s.run("dump", s.convert(config), "--target", s.space.URL).expect(s.T, 0).stdout
		},
		"job": func(s *site, config string) string { return s.applyAndVerify(s.convert(config), s.space.URL) },
		"sqlite": func(s *site, config string) string {
			return s.applyAndVerify(s.convert(config), filepath.Join(s.dir, "graph.db"))
		},
	}
	for way, load := range ways {
		for _, ids := range []string{"string", "int"} {
			t.Run(way+"/"+ids, func(t *testing.T) {
				t.Parallel()
				s := newSite(t, sharedCluster(t))
				s.adopt(filepath.Join(outside, "examples", "basic"), "10ms")
				for _, mode := range []string{"insert", "update", "delete"} {
					name := "basic." + ids + "." + mode + ".v3"
					got := load(s, filepath.Join(s.dir, name+".yaml"))
					checkLines(t, sorted(got), sorted(readFile(t, filepath.Join(outside, "expected", name+".jsonl"))))
				}
			})
		}
	}
}

func (s *site) applyAndVerify(job, target string) (graph string) {
	s.Helper()
	s.run("apply", job, "--target", target).expect(s.T, 0)
	s.run("plan", job, "--target", target).expect(s.T, 0, "Nothing to change")
	s.run("verify", job, "--target", target).expect(s.T, 0)
	return s.run("dump", job, "--target", target).expect(s.T, 0).stdout
}

// The importer's integration cases have conflicts between sources, in which it
// races. With one reader and one batch at a time it keeps their order.
func TestIntegrationCases(t *testing.T) {
	t.Parallel()
	need(t, checkout)
	importerPath(t)
	for _, ids := range []string{"string", "int"} {
		t.Run(ids, func(t *testing.T) {
			t.Parallel()
			folder, name := filepath.Join(checkout, "integration-testing", "testdata", "cases-"+ids), "cases."+ids+".v3.yaml"
			ours, theirs := newSite(t, sharedCluster(t)), newSite(t, sharedCluster(t))
			ours.adopt(folder, "10ms")
			ours.run("-c", filepath.Join(ours.dir, name)).expect(t, 0)

			theirs.adopt(folder, "5s")
			head, sources, _ := strings.Cut(readFile(t, filepath.Join(theirs.dir, name)), "\nsources:\n")
			head = regexp.MustCompile(`Concurrency: \d+`).ReplaceAllString(head, "Concurrency: 1")
			for _, source := range strings.Split("\n"+sources, "\n  - ")[1:] {
				runImporter(t, theirs.write(name, head+"\nsources:\n  - "+source))
				head = strings.Replace(head, "hooks:", "done:", 1)
			}
			checkLines(t, ours.graph(), theirs.graph())
		})
	}
}

func TestEveryConfigConverts(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{"examples": outside, "checkout": checkout} {
		t.Run(name, func(t *testing.T) {
			need(t, folder)
			var configs []string
			for _, pattern := range []string{"examples/*/*.v3.yaml", "*/*/*/*.v3.*"} {
				matches, err := filepath.Glob(filepath.Join(folder, pattern))
				servertest.Must(t, err)
				configs = append(configs, matches...)
			}
			if len(configs) < 10 {
				t.Fatalf("found only %q", configs)
			}
			for _, config := range configs {
				converted, err := job.Parse([]byte(idemgraph(t.Context(), "convert", config).expect(t, 0).stdout), config)
				if err == nil {
					_, err = mapping.Compile(converted, nil)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
}
