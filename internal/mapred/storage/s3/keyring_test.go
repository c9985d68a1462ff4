package s3

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

func keysOf(id string) string {
	return "[default]\naws_access_key_id=" + id + "\naws_secret_access_key=hunter2\n"
}

// useProfile leaves the host with a credentials file, and returns the way to rewrite it.
func useProfile(t *testing.T, content string) (rewrite func(string)) {
	s3test.Setenv(t, mockEndpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	setFile(t, "AWS_SHARED_CREDENTIALS_FILE", content)
	return func(content string) {
		if err := os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte(content), 0o600); err != nil {
			t.Error(err)
		}
	}
}

// acceptingOnly is a store that takes every other key for one that has expired. The
// machine's role must not be asked for.
func acceptingOnly(t *testing.T, id *string) mock {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !strings.HasPrefix(r.URL.Path, "/bucket") {
			t.Errorf("%s was asked for", r.URL)
		}
		if !strings.Contains(r.Header.Get("Authorization"), "="+*id+"/") {
			return failing(400, "ExpiredToken")(w, r)
		}
		return emptyListing(w)
	}
}

func TestCredentialsThatFailAreWaitedFor(t *testing.T) {
	for name, content := range map[string]string{
		"empty": "", "cut short": "[default]\naws_access_key_id=new\n", "malformed": "[default]\nhunter2\n",
		"failing process": "[default]\ncredential_process=false now\n", "expired": keysOf("old"),
	} {
		for _, when := range []string{"at the start", "at a refresh"} {
			t.Run(name+" "+when, func(t *testing.T) {
				rewrite := useProfile(t, keysOf("old"))
				synctest.Test(t, func(t *testing.T) {
					valid := "old"
					client := mocked(Options{InstanceRole: true}, acceptingOnly(t, &valid))
					if when == "at a refresh" {
						if err := list(t.Context(), client); err != nil {
							t.Fatal(err)
						}
						time.Sleep(2 * keysLast)
					}
					valid = "new"
					rewrite(content)
					var told error
					began := time.Now()
					err := list(fault.WhenWaiting(t.Context(), func(reason error) {
						told = errors.Join(told, reason)
						rewrite(keysOf("new"))
					}), client)
					if err != nil || told == nil || strings.Contains(told.Error(), "hunter2") || time.Since(began) > keysLast/2 {
						t.Errorf("got %v after %v, and was told %v", err, time.Since(began), told)
					}
				})
			})
		}
	}
}

func TestACredentialsFileThatIsAwayIsWaitedFor(t *testing.T) {
	for _, isNamed := range []bool{true, false} {
		useProfile(t, "")
		home := t.TempDir()
		path := home + "/.aws/credentials"
		t.Setenv("HOME", home)
		t.Setenv("AWS_SHARED_CREDENTIALS_FILE", map[bool]string{true: path}[isNamed])
		if err := os.Mkdir(home+"/.aws", 0o700); err != nil {
			t.Fatal(err)
		}
		synctest.Test(t, func(t *testing.T) {
			putBack := fault.WhenWaiting(t.Context(), func(error) { _ = os.WriteFile(path, []byte(keysOf("new")), 0o600) })
			if err := list(putBack, mocked(Options{InstanceRole: isNamed}, acceptingOnly(t, new("new")))); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAProbeRefusesKeysThatStayExpired(t *testing.T) {
	useProfile(t, keysOf("old"))
	synctest.Test(t, func(t *testing.T) {
		err := mocked(Options{}, acceptingOnly(t, new("new"))).Probe(t.Context(), someObject)
		if !errors.Is(err, fault.ErrRefused) || errors.Is(err, fault.ErrUnavailable) {
			t.Errorf("got %v, want a refusal", err)
		}
		contains(t, err, "ExpiredToken", "renew the keys in ~/.aws/credentials")
	})
}

func TestNoOtherIdentityStandsInForTheOneThatWasAskedFor(t *testing.T) {
	const role = "role_arn=arn:aws:iam::111122223333:role/writer\nsource_profile=default\n"
	for _, c := range []struct{ config, keys, variable, want string }{
		{config: "[default]\n" + role, want: "role_arn"},
		{keys: role, want: "role_arn"},
		{config: "[profile work]\n" + role, variable: "AWS_PROFILE=work", want: "role_arn"},
		{config: "[profile work]\n" + role, variable: "AWS_DEFAULT_PROFILE=work", want: "role_arn"},
		{variable: "AWS_WEB_IDENTITY_TOKEN_FILE=token", want: "mrmini.s3.instance.role"},
		{variable: "AWS_PROFILE=absent", want: "no such profile"},
		{variable: "AWS_ACCESS_KEY_ID=half", want: "AWS_SECRET_ACCESS_KEY is not"},
	} {
		useProfile(t, keysOf("other")+c.keys)
		setFile(t, "AWS_CONFIG_FILE", c.config)
		t.Setenv("AWS_SECRET_ACCESS_KEY", "")
		if name, value, ok := strings.Cut(c.variable, "="); ok {
			t.Setenv(name, value)
		}
		synctest.Test(t, func(t *testing.T) {
			err := mocked(Options{InstanceRole: !strings.Contains(c.want, "instance.role")}, func(_ http.ResponseWriter, r *http.Request) error {
				return fmt.Errorf("%s was asked for", r.URL)
			}).Probe(t.Context(), someObject)
			if !errors.Is(err, fault.ErrRefused) {
				t.Errorf("%+v: got %v, want a refusal", c, err)
			}
			contains(t, err, c.want)
		})
	}
}
