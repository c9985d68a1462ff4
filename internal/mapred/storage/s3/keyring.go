package s3

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// keysLast is how long credentials are used before their source is asked again,
// so that a long task sees those that replace them.
const keysLast = time.Minute

// A keyring is the credentials.Provider of a Client. The credentials stay in the
// memory of the process that found them.
//
// It keeps to one source, so that a failure is an outage, and no reason to sign in as
// someone else.
type keyring struct {
	options     Options
	client      *http.Client
	credentials *credentials.Credentials
	latest      atomic.Pointer[keys]

	// credentials holds a lock while it calls the methods that use these.
	credentials.Expiry
	source *source // nil until it is chosen
}

// keys are credentials, and what to do when they have expired.
type keys struct {
	credentials.Value
	renewal string
}

func newKeyring(options Options) *keyring {
	k := &keyring{options: options, client: &http.Client{Transport: options.Transport}}
	k.credentials = credentials.New(k)
	k.latest.Store(&keys{renewal: "check the credentials"})
	return k
}

func (k *keyring) Retrieve() (credentials.Value, error) { return k.RetrieveWithCredContext(nil) }

func (k *keyring) RetrieveWithCredContext(*credentials.CredContext) (found credentials.Value, err error) {
	if k.options.Anonymous {
		return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
	}
	if k.source == nil {
		if k.source, err = chooseSource(k.options.InstanceRole); err != nil {
			return found, err
		}
	}
	found, err = k.source.RetrieveWithCredContext(&credentials.CredContext{Client: k.client})
	if err == nil && (found.AccessKeyID == "" || found.SecretAccessKey == "") {
		err = errors.New("a key is missing")
	}
	if err != nil {
		return credentials.Value{}, onThisHost(errStaleKeys, "%s gives no credentials for S3: %s; %s",
			k.source.name, k.clean(err.Error()), k.source.renewal)
	}
	k.latest.Store(&keys{found, k.source.renewal})
	k.SetExpiration(time.Now().Add(keysLast), 0)
	return found, nil
}

// clean makes a server's words short and printable, and takes the credentials out of them.
func (k *keyring) clean(text string) string {
	const longest = 200
	keys := k.latest.Load()
	for _, secret := range []string{keys.SessionToken, keys.SecretAccessKey, keys.AccessKeyID} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return printable.Short(text, longest)
}
