// Package s3test gives a test an S3 server on loopback, with made-up keys, behind a
// proxy that can harm requests. With -short the server is a fake in this process,
// and otherwise MinIO.
package s3test

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The made-up keys.
const (
	AccessKey = "madeupaccesskey"
	SecretKey = "madeupsecretkey"
)

// Environment returns the variables that lead a client to an endpoint, and hide any
// real credentials and endpoint that the user has.
func Environment(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_S3=", "AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=",
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=",
		"AWS_ACCESS_KEY=", "AWS_SECRET_KEY=", "AWS_PROFILE=", "AWS_DEFAULT_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_SERVICE_ENDPOINT=" + endpoint, "AWS_WEB_IDENTITY_TOKEN_FILE=",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=",
	}
}

// Setenv puts Environment in force for the rest of a test.
func Setenv(t testing.TB, endpoint string) {
	for _, pair := range Environment(endpoint) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// A Server lasts until its test ends.
type Server struct {
	address string
}

// URL is the endpoint for a client that needs no Proxy.
func (s *Server) URL() string { return "http://" + s.address }

// Start starts a Server. For a trial of another kind of server, start one on loopback
// with the made-up keys, and put its port in MRMINI_TEST_S3_PORT.
func Start(t testing.TB) *Server {
	t.Helper()
	if port := os.Getenv("MRMINI_TEST_S3_PORT"); port != "" {
		return &Server{address: "127.0.0.1:" + port}
	}
	if testing.Short() {
		return StartFake(t)
	}
	const tries = 3
	for range tries {
		if server := startMinIO(t); server != nil {
			return server
		}
	}
	t.FailNow()
	return nil
}

// StartFake starts the fake, whatever the flags.
func StartFake(t testing.TB) *Server {
	fake := httptest.NewServer(gofakes3.New(s3mem.New()).Server())
	t.Cleanup(fake.Close)
	return &Server{address: fake.Listener.Addr().String()}
}

// A Bucket has a Proxy of its own for the code under test. Its own methods bypass it.
type Bucket struct {
	*Proxy
	Name string

	t      testing.TB
	client *minio.Core // which shares no code with mrmini's own
}

// NewBucket makes an empty Bucket.
func (s *Server) NewBucket(t testing.TB) *Bucket {
	t.Helper()
	client, err := minio.NewCore(s.address, &minio.Options{
		Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: "us-east-1",
	})
	b := &Bucket{Proxy: s.newProxy(t), Name: "test-" + strings.ToLower(rand.Text()), t: t, client: client}
	b.must(err)
	b.must(b.client.MakeBucket(t.Context(), b.Name, minio.MakeBucketOptions{}))
	return b
}

func (b *Bucket) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Path returns the path of a key.
func (b *Bucket) Path(key string) string { return "s3://" + b.Name + "/" + key }

// Put writes an object.
func (b *Bucket) Put(key, content string) {
	b.t.Helper()
	_, err := b.client.PutObject(b.t.Context(), b.Name, key, strings.NewReader(content), int64(len(content)), "", "",
		minio.PutObjectOptions{DisableContentSha256: true})
	b.must(err)
}

// Remove removes an object.
func (b *Bucket) Remove(key string) {
	b.t.Helper()
	b.must(b.client.RemoveObject(b.t.Context(), b.Name, key, minio.RemoveObjectOptions{}))
}

// Get reads an object.
func (b *Bucket) Get(key string) string {
	b.t.Helper()
	body, _, _, err := b.client.GetObject(b.t.Context(), b.Name, key, minio.GetObjectOptions{})
	b.must(err)
	defer body.Close()
	content, err := io.ReadAll(body)
	b.must(err)
	return string(content)
}

// AsOnAWS is the Rule that judges the If-Match of a write or a removal as AWS does. The
// servers here ignore it on a DELETE.
func (b *Bucket) AsOnAWS(_ int, request *http.Request) Fault {
	wanted := request.Header.Get("If-Match")
	if wanted == "" {
		return None
	}
	key := strings.TrimPrefix(request.URL.Path, "/"+b.Name+"/")
	object, err := b.client.StatObject(request.Context(), b.Name, key, minio.StatObjectOptions{})
	if err != nil || `"`+object.ETag+`"` != wanted {
		return Unmet
	}
	return None
}

// Keys returns the keys with a prefix, in order.
func (b *Bucket) Keys(prefix string) (keys []string) {
	b.t.Helper()
	options := minio.ListObjectsOptions{Prefix: prefix, Recursive: true}
	for object := range b.client.ListObjectsIter(b.t.Context(), b.Name, options) {
		b.must(object.Err)
		keys = append(keys, object.Key)
	}
	slices.Sort(keys)
	return keys
}

// Contents returns the objects with a prefix, by the rest of their keys.
func (b *Bucket) Contents(prefix string) map[string]string {
	b.t.Helper()
	contents := map[string]string{}
	for _, key := range b.Keys(prefix) {
		contents[strings.TrimPrefix(key, prefix)] = b.Get(key)
	}
	return contents
}

// Uploads returns the key of each multipart upload that is open.
func (b *Bucket) Uploads() (keys []string) {
	b.t.Helper()
	page, err := b.client.ListMultipartUploads(b.t.Context(), b.Name, "", "", "", "", 1000)
	if minio.ToErrorResponse(err).Code == "NoSuchUpload" { // The fake's answer before the first.
		return nil
	}
	b.must(err)
	for _, upload := range page.Uploads {
		// MinIO lists those of all its buckets.
		_, err := b.client.ListObjectParts(b.t.Context(), b.Name, upload.Key, upload.UploadID, 0, 1)
		if minio.ToErrorResponse(err).Code != "NoSuchUpload" {
			b.must(err)
			keys = append(keys, upload.Key)
		}
	}
	return keys
}

// AbortUploads does what a bucket's lifecycle rule does to the uploads to a key.
func (b *Bucket) AbortUploads(key string) {
	b.t.Helper()
	b.must(b.client.RemoveIncompleteUpload(b.t.Context(), b.Name, key))
}
