package s3

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
)

// A source gives the credentials of one identity.
type source struct {
	credentials.Provider
	name string
	// renewal says what to do if they are missing or have expired.
	renewal string
}

// chooseSource goes by what the host has configured, and never by which source answers.
func chooseSource(mayUseRole bool) (*source, error) {
	hasKeyID := cmp.Or(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_ACCESS_KEY")) != ""
	profile, err := readProfileWithKeys()
	hasKeys := slices.ContainsFunc(signInEntries, func(name string) bool { return profile[name] != "" })
	// A web identity comes before a profile that no variable names. It counts as the machine's role.
	isWebIdentity := os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "" && (namedProfile() == "" || !hasKeys && err == nil)
	switch {
	case profile["role_arn"] != "" && (!hasKeyID || namedProfile() != ""):
		return nil, refusal("the profile %q has a role_arn, which is not supported: set AWS_PROFILE to a new profile "+
			"with \"credential_process = aws configure export-credentials --profile %s\"", profileName(), profileName())
	case hasKeyID && cmp.Or(os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SECRET_KEY")) == "":
		return nil, refusal("there are no credentials for S3: AWS_ACCESS_KEY_ID is set, and AWS_SECRET_ACCESS_KEY is not")
	case hasKeyID:
		return &source{&credentials.EnvAWS{}, "the environment", "start mrmini again with a new AWS_SESSION_TOKEN " +
			"and its keys, or with keys in ~/.aws/credentials instead, which is read again while a job runs"}, nil
	case isWebIdentity && !mayUseRole:
		return nil, refusal("AWS_WEB_IDENTITY_TOKEN_FILE is set: give -D mrmini.s3.instance.role=true to take that role, " +
			"or set AWS_PROFILE to a profile with keys")
	case hasKeys && !isWebIdentity:
		keys := &profileSource{credentials.FileAWSCredentials{Profile: profileName()}}
		return &source{keys, fmt.Sprintf("the profile %q", profileName()),
			"renew the keys in ~/.aws/credentials, or the sign-in of the profile's SSO or credential_process"}, nil
	case err != nil:
		return nil, onThisHost(errStaleKeys, "there are no credentials for S3: %v", err)
	case mayUseRole:
		role := &credentials.IAM{Endpoint: os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")}
		return &source{role, "the machine's role", "attach a role, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"}, nil
	}
	kind := fault.ErrRefused
	if isKeyFileAway() {
		kind = errStaleKeys
	}
	return nil, onThisHost(kind, "there are no credentials for S3: "+
		"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put them in the profile %q of ~/.aws/credentials; "+
		"or give -D mrmini.s3.anonymous=true for a public bucket, "+
		"or -D mrmini.s3.instance.role=true for the machine's role", profileName())
}

const keyFileVariable = "AWS_SHARED_CREDENTIALS_FILE"

func keyFilePath() string { return awsFilePath(keyFileVariable, "credentials") }

// isKeyFileAway reports whether the credentials file has a directory, and is not in it.
// Some tools remove it before they write it again.
func isKeyFileAway() bool {
	_, fileErr := os.Stat(keyFilePath())
	_, dirErr := os.Stat(filepath.Dir(keyFilePath()))
	return fileErr != nil && dirErr == nil
}

// signInEntries are those by which a profile stands for an identity.
var signInEntries = []string{
	"aws_access_key_id", "aws_secret_access_key", "credential_process", "sso_session", "sso_start_url", "sso_role_name",
}

// readProfileWithKeys adds the profile's entries in the credentials file to readProfile's.
// Its errors are what a file looks like while a tool writes new keys to it.
func readProfileWithKeys() (map[string]string, error) {
	entries, err := readProfile()
	if err != nil {
		return nil, err
	}
	path := keyFilePath()
	file, err := readAWSFile(path)
	if err != nil {
		return nil, err
	}
	isEmpty := len(file.Sections()) == 1 // The parser adds one of its own.
	maps.Copy(entries, file.Section(profileName()).KeysHash())
	switch info, err := os.Stat(path); {
	case isEmpty && err == nil && info.Mode().IsRegular():
		return entries, fmt.Errorf("%s holds no profile; put keys in it, or remove it", path)
	case isEmpty && os.Getenv(keyFileVariable) != "" && err != nil:
		return entries, fmt.Errorf("%s names %s, which is missing", keyFileVariable, path)
	case len(entries) == 0 && namedProfile() != "":
		return nil, fmt.Errorf("AWS_PROFILE or AWS_DEFAULT_PROFILE names %q, and there is no such profile", profileName())
	}
	return entries, nil
}

// A profileSource hides the errors of minio-go's that could quote a key from a file.
type profileSource struct{ credentials.FileAWSCredentials }

func (p *profileSource) RetrieveWithCredContext(call *credentials.CredContext) (credentials.Value, error) {
	found, err := p.FileAWSCredentials.RetrieveWithCredContext(call)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return found, fmt.Errorf("its credential_process ends with %w", exit)
	}
	if err != nil {
		return found, errors.New("its keys are missing or malformed, its SSO sign-in fails, " +
			"or its credential_process is no program with arguments that prints them")
	}
	return found, nil
}
