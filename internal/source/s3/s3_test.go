package s3

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

const keyID, secret = "reader", "s3-secret"

func startSeaweedFS(t *testing.T) remotetest.Server {
	server, port := servertest.SeaweedFS(t, keyID, secret)
	client, err := minio.New("127.0.0.1:"+port, &minio.Options{Creds: credentials.NewStaticV4(keyID, secret, ""), Region: "us-east-1"})
	servertest.Must(t, err)
	server.Ready = func(ctx context.Context) error { return client.MakeBucket(ctx, "exports", minio.MakeBucketOptions{}) }
	server.Start(t)

	relay := servertest.NewRelay(t, port)
	endpoint := "http://" + relay.Host
	return remotetest.Server{
		New: New, URL: "s3://exports/", Tags: true, Globs: true, PageSize: 1000,
		Connect: source.Connect{Endpoint: endpoint, User: keyID, Password: secret},
		Wrong:   source.Connect{Endpoint: endpoint, User: keyID, Password: "guessed"},
		Put: func(t *testing.T, name string, content []byte) {
			_, err := client.PutObject(t.Context(), "exports", name, bytes.NewReader(content), int64(len(content)),
				minio.PutObjectOptions{DisableContentSha256: true})
			servertest.Must(t, err)
		},
		Break: func(*testing.T) { relay.Cut() },
		Kill:  server.Kill,
	}
}

func TestSeaweedFS(t *testing.T) {
	s := startSeaweedFS(t)
	// Nothing is to be looked for outside the test.
	for _, name := range strings.Fields(`AWS_ACCESS_KEY_ID AWS_ACCESS_KEY AWS_SECRET_ACCESS_KEY AWS_SECRET_KEY AWS_SESSION_TOKEN AWS_PROFILE
		AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_ENDPOINT_URL_S3`) {
		t.Setenv(name, "")
	}
	profiles := filepath.Join(t.TempDir(), "credentials")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", profiles+".none")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", profiles)
	t.Setenv("AWS_ENDPOINT_URL", s.Connect.Endpoint)

	t.Run("NoCredentials", func(t *testing.T) { s.CheckRefused(t, source.Connect{}, "check the credentials") })
	t.Run("Environment", func(t *testing.T) {
		t.Setenv("AWS_ACCESS_KEY_ID", keyID)
		t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
		s.CheckRead(t, source.Connect{})
		s.CheckRefused(t, source.Connect{Anonymous: true}, "check the credentials")
	})
	t.Run("Profile", func(t *testing.T) {
		servertest.WriteFile(t, profiles, "[etl]\naws_access_key_id="+keyID+"\naws_secret_access_key="+secret+"\n")
		t.Setenv("AWS_PROFILE", "etl")
		s.CheckRead(t, source.Connect{})
	})
	t.Run("ContainerRole", func(t *testing.T) {
		agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"AccessKeyId": %q, "SecretAccessKey": %q, "Expiration": "2100-01-01T00:00:00Z"}`, keyID, secret)
		}))
		defer agent.Close()
		t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.URL)
		s.CheckRead(t, source.Connect{})
	})
	t.Run("OSS", func(t *testing.T) {
		t.Setenv("OSS_ENDPOINT", s.Connect.Endpoint)
		t.Setenv("OSS_ACCESS_KEY_ID", keyID)
		t.Setenv("OSS_ACCESS_KEY_SECRET", secret)
		oss := s
		oss.URL = "oss://exports/"
		oss.CheckRead(t, source.Connect{})
	})
	t.Run("NoBucket", func(t *testing.T) {
		other := s
		other.URL = "s3://imports/*"
		other.CheckRefused(t, s.Connect, "no such bucket")
	})
	remotetest.Run(t, s)
}
