package s3

import (
	"errors"
	"net/http"
	"strings"
	"sync"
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

	mu      sync.Mutex
	source  *source // nil until it is chosen
	current credentials.Value
	expires time.Time
}

func newKeyring(options Options, transport http.RoundTripper) *keyring {
	k := &keyring{options: options, client: &http.Client{Transport: transport}}
	k.credentials = credentials.New(k)
	return k
}

func (k *keyring) Retrieve() (credentials.Value, error) { return k.RetrieveWithCredContext(nil) }

func (k *keyring) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	if k.options.Anonymous {
		return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
	}
	from, err := k.chosen()
	if err != nil {
		return credentials.Value{}, err
	}
	found, err := from.RetrieveWithCredContext(&credentials.CredContext{Client: k.client})
	if err == nil && (found.AccessKeyID == "" || found.SecretAccessKey == "") {
		err = errors.New("a key is missing")
	}
	if err != nil {
		return credentials.Value{}, onThisHost(errStaleKeys, "%s gives no credentials for S3: %s; %s",
			from.name, printable.Short(k.redact(err.Error()), longestServerMessage), from.renewal)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.current, k.expires = found, time.Now().Add(keysLast)
	return found, nil
}

func (k *keyring) IsExpired() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return time.Now().After(k.expires)
}

func (k *keyring) latest() credentials.Value {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.current
}

func (k *keyring) chosen() (_ *source, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.source == nil {
		k.source, err = chooseSource(k.options.InstanceRole)
	}
	return k.source, err
}

func (k *keyring) renewal() string {
	from, err := k.chosen()
	if err != nil {
		return "check the credentials"
	}
	return from.renewal
}

// redact takes the credentials out of a server's words.
func (k *keyring) redact(text string) string {
	keys := k.latest()
	for _, secret := range []string{keys.SessionToken, keys.SecretAccessKey, keys.AccessKeyID} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
