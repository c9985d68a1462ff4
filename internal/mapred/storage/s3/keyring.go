package s3

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// keysLast is how long credentials are used before their source is asked again,
// so that a long task sees those that replace them.
const keysLast = time.Minute

// A keyring is the credentials.Provider of a Client. The credentials stay in the
// memory of the process that found them.
type keyring struct {
	options     Options
	role        credentials.Provider
	credentials *credentials.Credentials

	mu      sync.Mutex
	current credentials.Value
	expires time.Time
}

func newKeyring(options Options, transport http.RoundTripper) *keyring {
	k := &keyring{options: options, role: &credentials.IAM{
		Client:   &http.Client{Transport: transport},
		Endpoint: os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
	}}
	k.credentials = credentials.New(k)
	return k
}

func (k *keyring) Retrieve() (credentials.Value, error) { return k.RetrieveWithCredContext(nil) }

func (k *keyring) RetrieveWithCredContext(call *credentials.CredContext) (credentials.Value, error) {
	found, err := k.find(call)
	if err != nil {
		return credentials.Value{}, err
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

// find asks each source in turn. The errors of the shared files are not shown,
// since they can quote a key.
func (k *keyring) find(call *credentials.CredContext) (credentials.Value, error) {
	if k.options.Anonymous {
		return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
	}
	for _, source := range []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}} {
		found, err := source.RetrieveWithCredContext(call)
		if err == nil && found.AccessKeyID != "" && found.SecretAccessKey != "" {
			return found, nil
		}
	}
	if !k.options.InstanceRole {
		return credentials.Value{}, refusal("there are no credentials for S3: "+
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put them in the profile %q of ~/.aws/credentials; "+
			"or give -D mrmini.s3.anonymous=true for a public bucket, "+
			"or -D mrmini.s3.instance.role=true for the machine's role", profileName())
	}
	return k.askRole(call)
}

// askRole tries a few times, since a metadata service turns some requests away
// when many tasks start at once. Once it has answered, a failure is an outage.
func (k *keyring) askRole(call *credentials.CredContext) (found credentials.Value, err error) {
	const tries, pause = 3, 200 * time.Millisecond
	for try := range tries {
		time.Sleep(time.Duration(try) * pause)
		found, err = k.role.RetrieveWithCredContext(call)
		if err == nil {
			return found, nil
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current.AccessKeyID != "" {
		return found, err
	}
	return found, refusal("the machine's role gives no credentials for S3: %v; "+
		"attach a role, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", err)
}

// redact takes the credentials out of a server's words.
func (k *keyring) redact(text string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, secret := range []string{k.current.SessionToken, k.current.SecretAccessKey, k.current.AccessKeyID} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
