package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

// mockEndpoint is never dialled: these tests give their clients a transport.
const mockEndpoint = "http://127.0.0.1:9"

const someObject = "s3://bucket/key"

// A mock is a transport that answers in this process.
type mock func(http.ResponseWriter, *http.Request) error

func (m mock) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	if err := m(recorder, request); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

func mocked(options Options, answer mock) *Client {
	options.Transport, options.Patience = answer, 5*time.Minute
	return New(options)
}

func emptyListing(w http.ResponseWriter) error {
	_, err := io.WriteString(w, "<ListBucketResult></ListBucketResult>")
	return err
}

// failing answers as AWS does, with no body for a HEAD.
func failing(status int, code string) mock {
	return func(w http.ResponseWriter, r *http.Request) error {
		if r.Method == http.MethodHead {
			w.WriteHeader(status)
		} else {
			s3test.WriteError(w, status, code, "")
		}
		return nil
	}
}

func serveObject(w http.ResponseWriter, r *http.Request, content string) error {
	w.Header().Set("ETag", `"tag"`)
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	http.ServeContent(w, r, "", time.Now(), strings.NewReader(content))
	return nil
}

func list(ctx context.Context, client *Client) error {
	_, err := client.List(ctx, someObject, Shallow)
	return err
}

// firstRequest returns what a client with the present environment sends.
func firstRequest(t *testing.T, options Options) (request *http.Request) {
	t.Helper()
	err := list(t.Context(), mocked(options, func(w http.ResponseWriter, r *http.Request) error {
		request = r
		return emptyListing(w)
	}))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func contains(t *testing.T, got any, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%q is not in: %v", want, got)
		}
	}
}

func setFile(t *testing.T, variable, content string) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv(variable, path)
}

func TestTheEnvironmentSaysHowToSign(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_SESSION_TOKEN", "token")
	request := firstRequest(t, Options{})
	contains(t, request.URL, mockEndpoint+"/bucket")
	contains(t, request.Header.Get("Authorization"), s3test.AccessKey+"/", "/eu-west-1/s3/")
	contains(t, request.Header.Get("X-Amz-Security-Token"), "token")
	if signature := firstRequest(t, Options{Anonymous: true}).Header.Get("Authorization"); signature != "" {
		t.Errorf("an anonymous request is signed: %s", signature)
	}
}

func TestABucketWithCapitalsIsNoHostName(t *testing.T) {
	if got := bucketLookup(url.URL{}, "Bucket"); got != minio.BucketLookupPath {
		t.Errorf("got the lookup %v, want that by path", got)
	}
}

func TestAProfileGivesKeysRegionAndEndpoint(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_REGION", "AWS_ACCESS_KEY_ID"} {
		t.Setenv(name, "")
	}
	setFile(t, "AWS_SHARED_CREDENTIALS_FILE", "[default]\naws_access_key_id=homeid\naws_secret_access_key=x1\n"+
		"[work]\naws_access_key_id = workid\naws_secret_access_key = x2\n")
	setFile(t, "AWS_CONFIG_FILE", "[default]\nregion=home-1\nendpoint_url=http://127.0.0.1:1\n"+
		"[profile work]\nregion = work-1\nservices = mine\n"+
		"[services mine]\ns3 =\n  endpoint_url = http://127.0.0.1:2\n")
	request := firstRequest(t, Options{})
	contains(t, fmt.Sprint(request.URL, request.Header), "http://127.0.0.1:1/bucket", "homeid/", "/home-1/")
	for _, variable := range []string{"AWS_DEFAULT_PROFILE", "AWS_PROFILE"} {
		t.Setenv("AWS_DEFAULT_PROFILE", "default")
		t.Setenv(variable, "work")
		request = firstRequest(t, Options{})
		contains(t, fmt.Sprint(request.URL, request.Header), "http://127.0.0.1:2/bucket", "workid/", "/work-1/")
	}
}

func TestTheRoleIsAskedForOnlyWithLeave(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	var seen []string
	answer := func(w http.ResponseWriter, r *http.Request) error {
		seen = append(seen, r.URL.Path+" "+r.Header.Get("Authorization"))
		switch {
		case strings.HasSuffix(r.URL.Path, "/security-credentials/role"):
			fmt.Fprint(w, `{"Code":"Success","AccessKeyId":"roleid","SecretAccessKey":"x1","Token":"x2"}`)
		case strings.HasPrefix(r.URL.Path, "/latest/"):
			fmt.Fprint(w, "role")
		default:
			return emptyListing(w)
		}
		return nil
	}
	err := list(t.Context(), mocked(Options{}, answer))
	if !errors.Is(err, fault.ErrRefused) || len(seen) > 0 {
		t.Errorf("got %v after the requests %q, want a refusal and none", err, seen)
	}
	contains(t, err, "AWS_ACCESS_KEY_ID", "mrmini.s3.anonymous", "mrmini.s3.instance.role")
	if err := list(t.Context(), mocked(Options{InstanceRole: true}, answer)); err != nil {
		t.Fatal(err)
	}
	contains(t, seen[len(seen)-1], "Credential=roleid/")

	synctest.Test(t, func(t *testing.T) {
		noService := func(http.ResponseWriter, *http.Request) error { return syscall.EHOSTUNREACH }
		if err := mocked(Options{InstanceRole: true}, noService).Probe(t.Context(), someObject); !errors.Is(err, fault.ErrRefused) {
			t.Errorf("with no metadata service: got %v, want a refusal", err)
		}
	})
}

func TestARefusalComesAtOnceAndSaysWhatToSet(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	host, _ := os.Hostname()
	for _, c := range []struct {
		status               int
		code, region, advice string
	}{
		{403, "AccessDenied", "", "grant the access"},
		{403, "InvalidAccessKeyId", "", "AWS_ACCESS_KEY_ID"},
		{403, "SignatureDoesNotMatch", "", "AWS_SECRET_ACCESS_KEY"},
		{403, "AccessDenied", "", "mrmini.s3.requester.pays=true"},
		{400, "UserProjectMissing", "", "requester-pays"},
		{404, "NoSuchBucket", "", "the bucket's name"},
		{301, "PermanentRedirect", "eu-north-1", "AWS_REGION=eu-north-1"},
		{400, "AuthorizationHeaderMalformed", "", "AWS_REGION"},
		{501, "NotImplemented", "", "AWS_ENDPOINT_URL"},
	} {
		requests := 0
		err := list(t.Context(), mocked(Options{}, func(w http.ResponseWriter, _ *http.Request) error {
			requests++
			w.Header().Set("X-Amz-Bucket-Region", c.region)
			s3test.WriteError(w, c.status, c.code, "you sent "+s3test.AccessKey+" and "+s3test.SecretKey)
			return nil
		}))
		if !errors.Is(err, fault.ErrRefused) || requests != 1 || strings.Contains(err.Error(), "madeup") {
			t.Errorf("%s: got %v after %d requests", c.code, err, requests)
		}
		contains(t, err, "s3://bucket/key", "on host "+host, "127.0.0.1:9", c.code, c.advice)
	}
}

func TestAWrongEndpointIsRefused(t *testing.T) {
	website := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>Welcome<br></p>") })
	plain := httptest.NewServer(website)
	defer plain.Close()
	for _, endpoint := range []string{
		plain.URL, strings.Replace(plain.URL, "http:", "https:", 1), "127.0.0.1:9", "http://me:hunter2@127.0.0.1:9",
	} {
		s3test.Setenv(t, endpoint)
		client := New(Options{Stall: time.Minute})
		err := list(t.Context(), client)
		client.Close()
		if !errors.Is(err, fault.ErrRefused) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want a refusal", endpoint, err)
		}
		contains(t, err, "AWS_ENDPOINT_URL")
	}
}

func TestAnOutageIsWaitedOutAndTold(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	for reason, fail := range map[string]mock{
		"connection refused":          func(http.ResponseWriter, *http.Request) error { return syscall.ECONNREFUSED },
		"503 SlowDown":                failing(503, "SlowDown"),
		"400 ThrottlingException":     failing(400, "ThrottlingException"),
		"400 KMS.ThrottlingException": failing(400, "KMS.ThrottlingException"),
		"400 RequestLimitExceeded":    failing(400, "RequestLimitExceeded"),
		"AWS_SESSION_TOKEN":           failing(400, "ExpiredToken"),
	} {
		synctest.Test(t, func(t *testing.T) {
			end, requests := time.Now().Add(time.Minute), 0
			client := mocked(Options{}, func(w http.ResponseWriter, r *http.Request) error {
				requests++
				if time.Now().Before(end) {
					return fail(w, r)
				}
				return emptyListing(w)
			})
			var told []error
			err := list(fault.WhenWaiting(t.Context(), func(reason error) { told = append(told, reason) }), client)
			if late := time.Since(end); err != nil || late > 4*time.Second || requests > 50 {
				t.Fatalf("got %v, %v after the outage and after %d requests", err, late, requests)
			}
			contains(t, told[0], reason)
			if last := told[len(told)-1]; last != nil {
				t.Errorf("the wait is over, and the last word is %v", last)
			}
			end = time.Now().Add(time.Hour)
			if err := list(t.Context(), client); !errors.Is(err, fault.ErrUnavailable) {
				t.Errorf("got %v from an outage that lasts", err)
			}
		})
	}
}

func TestACancelledListingIsNoShortOne(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	ctx, cancel := context.WithCancel(t.Context())
	err := list(ctx, mocked(Options{}, func(w http.ResponseWriter, _ *http.Request) error {
		cancel()
		_, err := io.WriteString(w, "<ListBucketResult><IsTruncated>true</IsTruncated>"+
			"<NextContinuationToken>t</NextContinuationToken><Contents><Key>key1</Key></Contents></ListBucketResult>")
		return err
	}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
}

func TestAServerThatIgnoresRangesIsNotBelieved(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	client := mocked(Options{}, func(w http.ResponseWriter, r *http.Request) error {
		r.Header.Del("Range")
		return serveObject(w, r, "0123456789")
	})
	reader := client.NewReader(t.Context(), Object{Path: someObject, Size: 10, ETag: "tag"}, 5, 5)
	_, _ = reader.Seek(5, io.SeekStart)
	if got, err := io.ReadAll(reader); !errors.Is(err, fault.ErrRefused) {
		t.Errorf("got %q and %v, want a refusal", got, err)
	}
}

func TestACompletionCanFailAfterItsStatus(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	synctest.Test(t, func(t *testing.T) {
		answers := []string{
			"  <Error><Code>InternalError</Code></Error>",
			"  ",
			"<CompleteMultipartUploadResult><Bucket>bucket</Bucket></CompleteMultipartUploadResult>",
		}
		client := mocked(Options{}, func(w http.ResponseWriter, r *http.Request) error {
			if r.Method == http.MethodHead {
				w.Header().Set("Content-Length", "0")
				w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
				return nil
			}
			_, err := io.WriteString(w, answers[0])
			answers = answers[1:]
			return err
		})
		_, err := client.Complete(t.Context(), Upload{Path: someObject, ID: "id", Parts: []string{"tag"}})
		if err != nil || len(answers) > 0 {
			t.Errorf("got %v with the answers %q still to come", err, answers)
		}
	})
}

func TestACancelledCompletionIsHeardOutBriefly(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		var heldFor []time.Duration
		client := mocked(Options{}, func(_ http.ResponseWriter, r *http.Request) error {
			began := time.Now()
			cancel()
			<-r.Context().Done()
			heldFor = append(heldFor, time.Since(began))
			return r.Context().Err()
		})
		for range 2 { // The second is cancelled before it is sent.
			_, err := client.Complete(ctx, Upload{Path: someObject, ID: "id", Parts: []string{"tag"}})
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want the cancellation", err)
			}
		}
		if len(heldFor) != 1 || heldFor[0] < time.Second || heldFor[0] > 3*time.Second {
			t.Errorf("requests stayed open for %v, want one for a second or so", heldFor)
		}
	})
}

func TestPartsHaveOneSizeUpToTheLimit(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	sizes := map[int64]int{}
	var counting sync.Mutex
	client := mocked(Options{PartSize: 2}, func(w http.ResponseWriter, r *http.Request) error {
		counting.Lock()
		defer counting.Unlock()
		if r.Method == http.MethodPut {
			sizes[r.ContentLength]++
		}
		fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>id</UploadId></InitiateMultipartUploadResult>")
		return nil
	})
	w, err := client.NewWriter(t.Context(), someObject, "")
	if err != nil {
		t.Fatal(err)
	}
	written, err := w.Write(make([]byte, 20_001))
	w.Abort()
	if written != 20_000 || !errors.Is(err, fault.ErrRefused) || len(sizes) != 1 || sizes[2] < maxParts-partsAtOnce {
		t.Errorf("got %v after %d bytes, in parts of the sizes %v", err, written, sizes)
	}
	contains(t, err, "mrmini.s3.part.size")
}

func TestAHeadThatIsThrottledIsMadeAgain(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	for _, throttled := range []int{1, 2, 5} {
		synctest.Test(t, func(t *testing.T) {
			object, err := mocked(Options{}, func(w http.ResponseWriter, r *http.Request) error {
				if throttled--; throttled >= 0 {
					return failing(400, "ThrottlingException")(w, r)
				}
				return serveObject(w, r, "abc")
			}).Head(t.Context(), someObject)
			if err != nil || object.Size != 3 {
				t.Errorf("got %+v and %v", object, err)
			}
		})
	}
}

func TestAnObjectIsReadAsStored(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	const stored = "the stored bytes"
	for name, answer := range map[string]mock{
		"odd headers": func(w http.ResponseWriter, r *http.Request) error {
			w.Header().Set("Expires", "0")
			w.Header().Set("X-Amz-Restore", "soon")
			return serveObject(w, r, stored)
		},
		"a store that unpacks": func(w http.ResponseWriter, r *http.Request) error {
			if r.Header.Get("Accept-Encoding") != "gzip" {
				r.Header.Del("Range")
				return serveObject(w, r, "the longer text that they unpack to")
			}
			w.Header().Set("Content-Encoding", "gzip")
			return serveObject(w, r, stored)
		},
		"a proxy that packs": func(w http.ResponseWriter, r *http.Request) error {
			if r.Header.Get("Accept-Encoding") != "gzip" {
				return serveObject(w, r, stored)
			}
			w.Header().Set("Content-Encoding", "gzip")
			_, err := io.WriteString(w, "packed")
			return err
		},
		"a bucket whose requester pays": func(w http.ResponseWriter, r *http.Request) error {
			if r.Header.Get("X-Amz-Request-Payer") != "requester" ||
				!strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer") {
				return failing(403, "AccessDenied")(w, r)
			}
			return serveObject(w, r, stored)
		},
	} {
		client := mocked(Options{RequesterPays: strings.HasSuffix(name, "pays")}, answer)
		object, headErr := client.Head(t.Context(), someObject)
		got, err := io.ReadAll(client.NewReader(t.Context(), object, 0, object.Size))
		if string(got) != stored || headErr != nil || err != nil {
			t.Errorf("%s: got %q, %v and %v", name, got, headErr, err)
		}
	}
}

func TestARemovalThatIsRepeatedSparesANewObject(t *testing.T) {
	s3test.Setenv(t, mockEndpoint)
	synctest.Test(t, func(t *testing.T) {
		var conditions []string
		err := mocked(Options{}, func(w http.ResponseWriter, r *http.Request) error {
			if r.Method == http.MethodHead {
				return serveObject(w, r, "new")
			}
			conditions = append(conditions, r.Header.Get("If-Match"))
			return syscall.ECONNRESET
		}).RemoveSeen(t.Context(), Object{Path: someObject, ETag: "old"})
		if got := fmt.Sprint(conditions); err != nil || got != `["old"]` {
			t.Errorf("got %v after removals on the conditions %s", err, got)
		}
	})
}
