package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/cenkalti/backoff/v5"
	"github.com/colinmarc/hdfs/v2"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/workload"
)

var sourceScenarios = []scenario{
	served("http", "HTTP", serveHTTP),
	served("s3", "S3", serveS3),
	served("gcs", "GCS (a stand-in)", serveGCS),
	served("sftp", "SFTP", serveSFTP),
	served("ftp", "FTP", serveFTP),
	served("hdfs", "HDFS", serveHDFS),
	served("postgres", "PostgreSQL", servePostgres),
	served("mysql", "MariaDB", serveMariaDB),
	served("sqlite", "SQLite", serveSQLite),
	served("kafka", "Kafka", serveKafka),
	served("pulsar", "Pulsar", servePulsar),
}

// location is the lines of a source that say where it is. TABLE stands for people
// or follows.
type location []string

// served loads the workload from a server that serve starts and fills, given the
// folder of the CSV files.
func served(name, title string, serve func(h *host, dir string) location) scenario {
	return hosted("source-"+name, func(h *host) {
		lines, job := strings.Join(serve(h, flat.dir(h.trial)), "\n    "), workload.Job
		for _, table := range tables {
			job = strings.Replace(job, "path: "+table+".csv", strings.ReplaceAll(lines, "TABLE", table), 1)
		}
		h.loadFrom(title, h.state, job)
	})
}

// upload calls put with the name and the path of each CSV file.
func upload(h *host, dir string, put func(name, path string) error) {
	for _, table := range tables {
		servertest.Must(h, put(table+".csv", filepath.Join(dir, table+".csv")))
	}
}

func serveHTTP(h *host, dir string) location {
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	h.Cleanup(server.Close)
	return location{"path: " + server.URL + "/TABLE.csv"}
}

func serveS3(h *host, dir string) location {
	server, port := servertest.SeaweedFS(h, "reader", "secret")
	client, err := minio.New("127.0.0.1:"+port, &minio.Options{Creds: credentials.NewStaticV4("reader", "secret", ""), Region: "us-east-1"})
	servertest.Must(h, err)
	server.Ready = func(ctx context.Context) error { return client.MakeBucket(ctx, "exports", minio.MakeBucketOptions{}) }
	server.Start(h)
	upload(h, dir, func(name, path string) error {
		_, err := client.FPutObject(h.ctx, "exports", name, path, minio.PutObjectOptions{DisableContentSha256: true})
		return err
	})
	return location{"path: s3://exports/TABLE.csv", "connect: {endpoint: 'http://127.0.0.1:" + port + "', user: reader, password: secret}"}
}

func serveGCS(h *host, dir string) location {
	server := servertest.StartGCS(h)
	upload(h, dir, func(name, path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return server.Put(h.ctx, name, file) // The request closes it.
	})
	return location{"path: gs://exports/TABLE.csv", "connect: {endpoint: 'http://127.0.0.1:" + server.Port + "', anonymous: true}"}
}

func serveSFTP(h *host, dir string) location {
	key := servertest.NewSSHKey(h, "ed25519", "")
	_, port := servertest.StartSFTP(h, dir, key, servertest.NewSSHKey(h, "ed25519", ""))
	return location{"path: sftp://reader@127.0.0.1:" + port + "/~/TABLE.csv", fmt.Sprintf("connect: {key_file: %q, accept_unknown_host: true}", key)}
}

func serveFTP(h *host, dir string) location {
	_, port := servertest.StartFTP(h, "ftp", dir, servertest.NewCertificate(h))
	return location{"path: ftp://127.0.0.1:" + port + "/TABLE.csv"}
}

func serveHDFS(h *host, dir string) location {
	servertest.Must(h, os.Setenv("HADOOP_USER_NAME", "owner"))
	server, port := servertest.HDFS(h)
	// It is ready when it has taken the files.
	server.Ready = func(context.Context) error {
		client, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{"127.0.0.1:" + port}, User: "owner"})
		if err != nil {
			return err
		}
		for _, table := range tables {
			name := "/" + table + ".csv"
			err = errors.Join(err, client.RemoveAll(name), client.CopyToRemote(dir+name, name))
		}
		return errors.Join(err, client.Close())
	}
	server.Start(h)
	return location{"path: hdfs://127.0.0.1:" + port + "/TABLE.csv"}
}

// sqlTables takes the type of a time with no zone.
const sqlTables = `CREATE TABLE people (id VARCHAR(16), name TEXT, age INTEGER, email TEXT, joined %s);
CREATE TABLE follows (src VARCHAR(16), dst VARCHAR(16), since INTEGER, weight DOUBLE PRECISION);`

func database(url string) location { return location{"url: " + url, "query: SELECT * FROM TABLE"} }

func servePostgres(h *host, dir string) location {
	owner, _, _ := servertest.StartPostgres(h, servertest.NewCertificate(h))
	client := servertest.Server{Dir: dir}
	client.Run(h, "psql", "-X", "-v", "ON_ERROR_STOP=1", "-d", owner, "-c", fmt.Sprintf(sqlTables, "TIMESTAMP"),
		"-c", `\copy people FROM people.csv CSV HEADER`, "-c", `\copy follows FROM follows.csv CSV HEADER`, "-c", "VACUUM ANALYZE", "-c", "CHECKPOINT")
	return database(owner)
}

func serveMariaDB(h *host, dir string) location {
	_, port, socket := servertest.StartMariaDB(h, servertest.NewCertificate(h))
	script := "ALTER DATABASE test CHARACTER SET utf8mb4; CREATE USER reader; GRANT SELECT ON test.* TO reader;" + fmt.Sprintf(sqlTables, "DATETIME")
	for _, table := range tables {
		script += fmt.Sprintf("LOAD DATA LOCAL INFILE '%s.csv' INTO TABLE %[1]s FIELDS TERMINATED BY ',' IGNORE 1 LINES;", table)
	}
	client := servertest.Server{Dir: dir}
	client.Run(h, "mariadb", "--no-defaults", "--socket="+socket, "--user=root", "--local-infile", "-e", script, "test")
	return database("mysql://reader@127.0.0.1:" + port + "/test?tls=false")
}

func serveSQLite(h *host, dir string) location {
	path, client := filepath.Join(h.TempDir(), "social.db"), servertest.Server{Dir: dir}
	client.Run(h, servertest.Installed(h, "/usr/bin/sqlite3"), path, fmt.Sprintf(sqlTables, "TEXT"),
		".import --csv --skip 1 people.csv people", ".import --csv --skip 1 follows.csv follows")
	return database("sqlite://" + path)
}

const topicPartitions = 4

func serveKafka(h *host, _ string) location {
	address := "127.0.0.1:" + servertest.StartKafka(h).Port
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	servertest.Must(h, err)
	defer client.Close()
	// A new broker makes its topic of positions when it is first asked for a group.
	_, err = backoff.Retry(h.ctx, func() (struct{}, error) {
		return struct{}{}, kadm.NewClient(client).FindGroupCoordinators(h.ctx, "first").Error()
	}, backoff.WithMaxTries(10))
	servertest.Must(h, err)
	sending := kgo.AbortingFirstErrPromise(client)
	for _, table := range tables {
		_, err := kadm.NewClient(client).CreateTopic(h.ctx, topicPartitions, 1, nil, table)
		servertest.Must(h, err)
		for key, value := range messages(h.spec, table) {
			client.Produce(h.ctx, &kgo.Record{Topic: table, Key: []byte(key), Value: value}, sending.Promise())
		}
	}
	servertest.Must(h, sending.Err())
	return location{"url: kafka://" + address + "/TABLE"}
}

func servePulsar(h *host, _ string) location {
	server := servertest.StartPulsar(h)
	url := "pulsar://127.0.0.1:" + server.Port
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: url, Logger: pulsarlog.DefaultNopLogger()})
	servertest.Must(h, err)
	defer client.Close()
	sending, fail := context.WithCancelCause(h.ctx)
	defer fail(nil)
	for _, table := range tables {
		servertest.Must(h, server.Create(h.ctx, table, topicPartitions))
		producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: table})
		servertest.Must(h, err)
		for key, value := range messages(h.spec, table) {
			producer.SendAsync(sending, &pulsar.ProducerMessage{Key: key, Payload: value}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
				if err != nil {
					fail(err)
				}
			})
		}
		servertest.Must(h, errors.Join(producer.FlushWithCtx(sending), context.Cause(sending)))
	}
	return location{"url: " + url + "/TABLE"}
}
