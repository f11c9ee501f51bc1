package importer_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/importer"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
)

const head = "client: {version: v3, address: '127.0.0.1:9669'}\nmanager: {spaceName: s}\n"

func withTag(keys string) string {
	return head + "sources:\n- path: a.csv\n  tags:\n  - {name: T, " + keys + "}\n"
}

func load(t *testing.T, text string) (*importer.Config, error) {
	return importer.Load(servertest.WriteFile(t, filepath.Join(t.TempDir(), "c.yaml"), text))
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "unsupported client version",
		"version: v2\nfiles: [{path: a}]":      "unsupported client version",
		"client: [":                            "not valid YAML or JSON",
		"client: {version: v3}":                "client.address is missing",
		"client: {version: v3, address: a}":    "manager.spaceName is missing",
		"client: {version: v3, retry: often}":  "c.yaml:1: retry takes a whole number",
		"client: {version: v3, ssl: hunter2}":  "ssl takes a block of keys and values",
		"client: {version: v3}\nclient: {}":    "already defined",
		"name: shop\nsources: [{path: a}]":     "idemgraph apply",
		"client: &a {version: v3, <<: *a}":     "aliases spelt out",
		head + "source: [{path: a.csv}]":       `c.yaml:3: unknown key "source" in the top level; did you mean "sources"?`,
		head + "inputs: [{path: a.csv}]":       "the config has no sources",
		head + "sources: [{path: a.csv}]":      "would load nothing",
		head + "sources: [{tags: [{id: {}}]}]": "unset source",

		withTag("id: {}") + "  egdes: [{name: E}]":               `c.yaml:7: unknown key "egdes"`,
		withTag("id: {}, props: &p [{name: v}]") + "  egdes: *p": "nothing under it would be loaded",
		withTag("id: {}") + "  nodes: [{name: E}]":               "nothing under it would be loaded",
		withTag("id: {}, edges: [{name: E}]"):                    "check its indentation",
		withTag(""):                                              "c.yaml:6: the mapping needs `id:`",
		withTag("id: {index: -1}"):                               "is negative",
		withTag("id: {type: DATE}"):                              "STRING or INT",
		withTag("id: {function: ''}"):                            "can only be hash",
		withTag("id: {concatItems: [1.5]}"):                      "put 1.5 in quotes",
		withTag("id: {}, mode: upsert"):                          "INSERT, UPDATE or DELETE",
		withTag("id: {}, mode: UPDATE"):                          "needs `props:`",
		withTag("id: {}, props: [{name: p, type: INT64}]"):       `did you mean "INT"?`,
		withTag("id: {}, filter: {}"):                            "is empty",
		withTag("id: {}, filter: {expr: 'Row[0] == 1'}"):         "unknown name Row",
		withTag("id: {}, filter: {expr: 'Record[0] > 1'}"):       "mismatched types",
		withTag("id: {}, filter: {expr: 'Record[0] != nil'}"):    "never nil",
		withTag("id: {}, filter: {expr: 'Record[0]'}"):           "expected bool",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestIgnoredKeysAreReported(t *testing.T) {
	config, err := load(t, head+`shared: &key {index: 1, tpye: INT}
sources:
- path: a.csv
  csv: {delimiter: '||', withheader: true}
  tags:
  - name: T
    id: {<<: *key}
    props:
    - {name: a}
    - {name: b, index: 1, defaultValue: x}
- {path: b.csv, s3: {bucket: b, key: k}}
`)
	servertest.Must(t, err)
	checkLines(t, strings.ReplaceAll(strings.Join(config.Warnings, "\n"), config.Job().File, "c"), `
c:6: unknown key "withheader" in csv; did you mean "withHeader"?
c:3: unknown key "tpye" in id; did you mean "type"?
c:5: only the first character of csv.delimiter "||" counts; a tab is "\t", in double quotes
c:11: the prop a has no index, so it reads column 0
c:12: nullValue, alternativeIndices and defaultValue are ignored, since the prop b lacks `+"`nullable: true`"+`
c:13: path is ignored, since the source has s3 too
c:13: the source s3://b/k is skipped, since it has no `+"`tags:` or `edges:`")
}

func spell(t *testing.T, v any) string {
	text, err := yaml.Marshal(v)
	servertest.Must(t, err)
	return string(text)
}

func TestJSONIsReadAsYAMLIs(t *testing.T) {
	fromYAML, err := load(t, withTag("id: {concatItems: [/😀, 0, '0']}"))
	servertest.Must(t, err)
	fromJSON, err := load(t, "{\n\t"+`"client": {"version": "v3", "address": "127.0.0.1:9669"}, "manager": {"spaceName": "s"},
		"sources": [{"path": "a.csv", "tags": [{"name": "T", "id": {"concatItems": ["\/\ud83d\ude00", 0, "0"]}}]}]}`)
	servertest.Must(t, err)
	checkLines(t, spell(t, fromJSON.Job()), spell(t, fromYAML.Job()))
}

// every.yaml has each key that a config can have, and its secrets say so.
func TestConvert(t *testing.T) {
	t.Chdir("testdata")
	dir, err := os.Getwd()
	servertest.Must(t, err)
	text := idemgraph(t.Context(), "convert", "every.yaml").expect(t, 0).stdout
	if *update {
		servertest.WriteFile(t, "every.job.yaml", strings.ReplaceAll(text, dir, "/DIR"))
	}
	checkLines(t, strings.ReplaceAll(text, dir, "/DIR"), readFile(t, "every.job.yaml"))
	if strings.Contains(text, "secret") {
		t.Error("a secret was printed")
	}

	// With its variables set, the printed job is the one that -c runs.
	for name, value := range map[string]string{
		"IDEMGRAPH_PASSWORD": "secret/@${x} 1", "HOOK_PASSWORD": "secret2", "S3_ACCESS_KEY_ID": "secret3", "S3_ACCESS_KEY_SECRET": "secret4", "S3_TOKEN": "secret5",
		"OSS_ACCESS_KEY_ID": "secret6", "OSS_ACCESS_KEY_SECRET": "secret7", "GCS_CREDENTIALS_JSON": "secret8", "FTP_PASSWORD": "secret${9}", "FTP_PASSWORD_2": "secret10",
		"SFTP_PASSWORD": "secret11", "SFTP_KEY": "secret12", "SFTP_PASSPHRASE": "secret13", "HDFS_PASSWORD": "secret14",
	} {
		t.Setenv(name, value)
	}
	printed, err := job.Parse([]byte(text), "job.yaml")
	servertest.Must(t, err)
	config, err := importer.Load("every.yaml")
	servertest.Must(t, err)
	checkLines(t, strings.Replace(resolved(t, printed), dir+"/data/", "data/", 1), resolved(t, config.Job()))
}

// resolved spells a job with every variable expanded.
func resolved(t *testing.T, j *job.Job) string {
	address, err := j.TargetURL()
	servertest.Must(t, err)
	server, err := nebula.ParseURL(address)
	servertest.Must(t, err)
	j.Target = spell(t, server)
	for i := range j.Hooks.Before {
		j.Hooks.Before[i], err = j.Hooks.Before[i].Resolved()
		servertest.Must(t, err)
	}
	for i := range j.Sources {
		j.Sources[i].Options, err = j.Sources[i].Resolved()
		servertest.Must(t, err)
	}
	return spell(t, j)
}

func TestGlobsKeepTheirMeaning(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.csv", "b.csv", "!.csv", "{a}.csv", "d/a.csv", "d/e/a.csv"} {
		servertest.WriteFile(t, filepath.Join(dir, name), "")
	}
	for _, glob := range []string{"{a}.csv", "{a}*", "{a,b}*", "[!a].csv", "[^a].csv", "**/a.csv", `\{a?.csv`} {
		config, err := load(t, strings.Replace(withTag("id: {}"), "a.csv", "'"+glob+"'", 1))
		servertest.Must(t, err)
		objects, err := files.Local{Dir: dir}.List(t.Context(), config.Job().Sources[0].Path)
		servertest.Must(t, err)
		var got []string
		for _, object := range objects {
			got = append(got, filepath.Join(dir, object.Name))
		}
		if want, _ := filepath.Glob(filepath.Join(dir, glob)); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", glob, got, want)
		}
	}
}

func TestConvertHidesThePasswordsOfHooks(t *testing.T) {
	for statement, want := range map[string]string{
		`alter user a with password "x\"y"`:                      `alter user a with password "${HOOK_PASSWORD}"`,
		`CHANGE PASSWORD a FROM "x" TO "y"`:                      `CHANGE PASSWORD a FROM "${HOOK_PASSWORD}" TO "${HOOK_PASSWORD_2}"`,
		`SIGN IN TEXT SERVICE (127.0.0.1:9200, HTTP, "es", "x")`: `SIGN IN TEXT SERVICE (127.0.0.1:9200, HTTP, "es", "${HOOK_PASSWORD}")`,
	} {
		config, err := load(t, strings.Replace(withTag("id: {}"), "spaceName: s", "spaceName: s, hooks: {before: [{statements: ['"+statement+"']}]}", 1))
		servertest.Must(t, err)
		text, err := config.Convert()
		servertest.Must(t, err)
		converted, err := job.Parse(text, "job.yaml")
		servertest.Must(t, err)
		checkLines(t, converted.Hooks.Before[0].Statements[0], want)
	}
}
