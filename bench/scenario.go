package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/workload"
)

// scenario is some runs on one new space.
type scenario struct {
	name string
	run  func(*trial)
}

var scenarios = slices.Concat(coreScenarios, formatScenarios, sourceScenarios, widthScenarios)

var coreScenarios = []scenario{
	{"importer", func(t *trial) { t.config(baseline, "nebula-importer", bestSettings) }},
	{"graphd", func(t *trial) {
		job := t.job(flat, workload.Job)
		t.idemgraph("first load through graphd", "apply", job)
		t.idemgraph("identical files", "apply", job)
		t.check(job)
		job = t.file(changed.dir(t), "job.yaml", workload.Job)
		t.idemgraph("1% of rows changed", "apply", job)
		t.check(job)
	}},
	{"storage", func(t *trial) { t.load("first load, --via storage", flat, workload.Job, "--via", "storage") }},
	{"sst", func(t *trial) { t.load("first load, --via sst", flat, workload.Job, t.sstFlags()...) }},

	{"importer-defaults", func(t *trial) { t.config("nebula-importer, defaults", "nebula-importer", defaultSettings) }},
	{"config", func(t *trial) { t.config("-c, best settings", filepath.Join(t.dir, "idemgraph"), bestSettings) }},
	{"config-defaults", func(t *trial) { t.config("-c, defaults", filepath.Join(t.dir, "idemgraph"), defaultSettings) }},
	{"config-storage", func(t *trial) {
		t.config("-c --via storage", filepath.Join(t.dir, "idemgraph"), defaultSettings, "--via", "storage")
	}},
	{"config-sst", func(t *trial) {
		t.config("-c --via sst", filepath.Join(t.dir, "idemgraph"), defaultSettings, t.sstFlags()...)
	}},
	{"library", func(t *trial) {
		job := t.job(flat, workload.Job)
		t.time("first load by the library", filepath.Join(t.dir, "library"), t.target, t.state, filepath.Dir(job))
	}},

	{"read-back", func(t *trial) {
		job := t.job(flat, workload.Job)
		t.idemgraph("", "apply", job, "--via", "storage")
		t.idemgraph("verify through graphd", "verify", job)
		t.idemgraph("plan, with state", "plan", t.file(changed.dir(t), "job.yaml", workload.Job))
		t.idemgraph("dump --via storage", "dump", job, "--via", "storage")
	}},
	{"hashed", func(t *trial) { t.load("hashed ids", flat, strings.Replace(workload.Job, "vid: key", "vid: hash", 1)) }},
	{"nested", func(t *trial) { t.load("nested JSON Lines", nested, ticketJob) }},
	{"broad", func(t *trial) { t.load("100,000 children a record", broad, ticketJob) }},
	{"hub", func(t *trial) { t.load("four vertices with all the edges", hub, workload.Job) }},
	{"mirror", func(t *trial) {
		mirror := strings.ReplaceAll(workload.Job, ".csv\n", ".csv\n    mirror: true\n")
		t.idemgraph("", "apply", t.job(flat, mirror), "--via", "storage")
		job := t.file(thinned.dir(t), "job.yaml", mirror)
		t.idemgraph("mirror deletes half the edges", "apply", job, "--allow-deletes")
		t.check(job)
	}},
	{"sqlite", func(t *trial) {
		dir := flat.dir(t)
		t.time("sqlite3 .import", "sqlite3", filepath.Join(t.state, "shell.db"), sqliteTables,
			".import --csv --skip 1 "+filepath.Join(dir, "people.csv")+" person", ".import --csv --skip 1 "+filepath.Join(dir, "follows.csv")+" follows")
		t.target = filepath.Join(t.state, "graph.db")
		t.load("first load into SQLite", flat, workload.Job)
	}},
}

const sqliteTables = `CREATE TABLE person (id TEXT PRIMARY KEY, name TEXT, age INTEGER, email TEXT, joined TEXT) WITHOUT ROWID;
CREATE TABLE follows (src TEXT, dst TEXT, since INTEGER, weight REAL, PRIMARY KEY (src, dst)) WITHOUT ROWID;`

func scenarioNames() string {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}

func (t *trial) sstFlags() []string {
	return []string{"--via", "sst", "--sst-dir", t.cluster.Storaged[0].DataPath}
}

// load times a first load.
func (t *trial) load(name string, in input, text string, flags ...string) {
	job := t.job(in, text)
	t.idemgraph(name, append([]string{"apply", job}, flags...)...)
	t.check(job)
}

// settings are what is tuned in an importer config. Zero is its default.
type settings struct{ batch, sessions int }

var defaultSettings, bestSettings = settings{}, settings{batch: 16384, sessions: 2}

// config times a program that takes nebula-importer's config.
func (t *trial) config(name, program string, s settings, flags ...string) {
	job := t.job(flat, workload.Job)
	config := t.file(filepath.Dir(job), "importer.yaml", fmt.Sprintf(importerConfig, t.cluster.Graphd[0].Addr, s.sessions, t.space, s.batch))
	t.time(name, program, append([]string{"-c", config}, flags...)...)
	if program != "nebula-importer" {
		t.check(job)
	}
}

const importerConfig = `client: {version: v3, address: %q, user: root, password: nebula, concurrencyPerAddress: %d}
manager: {spaceName: %s, batch: %d}
sources:
  - path: people.csv
    csv: {withHeader: true}
    tags:
      - name: person
        id: {type: STRING, index: 0}
        props:
          - {name: name, type: STRING, index: 1}
          - {name: age, type: INT, index: 2}
          - {name: email, type: STRING, index: 3}
          - {name: joined, type: DATETIME, index: 4}
  - path: follows.csv
    csv: {withHeader: true}
    edges:
      - name: follows
        src: {id: {type: STRING, index: 0}}
        dst: {id: {type: STRING, index: 1}}
        props:
          - {name: since, type: INT, index: 2}
          - {name: weight, type: DOUBLE, index: 3}
`
