package s3

import (
	"cmp"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/idemgraph/idemgraph/internal/source/remote"
)

// roleTimeout bounds the search for a role on a machine that has none.
const roleTimeout = 5 * time.Second

// credentialsOf looks where the store's own tools look, in their order. Finding
// nothing leaves requests unsigned.
func credentialsOf(address remote.Address) *credentials.Credentials {
	switch {
	case address.Anonymous:
		return credentials.NewStaticV4("", "", "")
	case address.User != "":
		return credentials.NewStaticV4(address.User, address.Password, address.Token)
	case address.Scheme == ossScheme:
		return credentials.NewStaticV4(
			cmp.Or(os.Getenv("OSS_ACCESS_KEY_ID"), os.Getenv("ALIBABA_CLOUD_ACCESS_KEY_ID")),
			cmp.Or(os.Getenv("OSS_ACCESS_KEY_SECRET"), os.Getenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET")),
			cmp.Or(os.Getenv("OSS_SESSION_TOKEN"), os.Getenv("ALIBABA_CLOUD_SECURITY_TOKEN")))
	}
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if mayHaveRole() {
		providers = append(providers, &credentials.IAM{Client: &http.Client{Timeout: roleTimeout}})
	}
	return credentials.New(&chain{Chain: credentials.Chain{Providers: providers}})
}

// mayHaveRole reports whether EKS, ECS or EC2 may be asked for credentials.
func mayHaveRole() bool {
	return !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") ||
		cmp.Or(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"),
			os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
			os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != ""
}

// chain remembers that its first search found nothing, where the library's would
// search again before every request.
type chain struct {
	credentials.Chain
	searched, none bool
}

func (c *chain) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := c.Chain.RetrieveWithCredContext(cc)
	c.searched, c.none = true, !c.searched && value.SignerType.IsAnonymous()
	return value, err
}

func (c *chain) IsExpired() bool { return !c.none && c.Chain.IsExpired() }
