package s3

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// Prefix begins every path.
const Prefix = "s3://"

// Split takes a path apart.
func Split(path string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(path, Prefix), "/")
	return bucket, key
}

// Path is the inverse of Split.
func Path(bucket, key string) string { return Prefix + bucket + "/" + key }

func isValidKey(key string) bool { return len(key) <= 1024 && utf8.ValidString(key) }

// Resolve cleans a path as a user wrote it, if it is meant for S3. It gives a key one
// spelling, and refuses what has two meanings. To AWS, "a//b" and "a/../b" are keys of their
// own, while other stores clean them, and some do so for a write and not for a listing.
func Resolve(userPath string) (path string, ok bool, err error) {
	scheme, rest, found := strings.Cut(userPath, ":/")
	if !found || scheme != "s3" && scheme != "s3a" {
		return "", false, nil
	}
	if !strings.HasPrefix(rest, "/") {
		return "", true, errors.New("an S3 path is s3://BUCKET/KEY, with two slashes before the bucket")
	}
	bucket, key, _ := strings.Cut(rest[1:], "/")
	if strings.ContainsAny(bucket, ":@") { // The path is not shown, since it may hold a secret.
		return "", true, errors.New("an S3 path is s3://BUCKET/KEY, with no credentials or port: " +
			"set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL")
	}
	if err := s3utils.CheckValidBucketName(bucket); err != nil {
		return "", true, fmt.Errorf("%s names no bucket: %w", printable.Line(userPath), err)
	}
	if strings.HasSuffix(bucket, "--x-s3") {
		return "", true, fmt.Errorf("%s is a directory bucket, whose listings have no order: "+
			"use a general purpose bucket", bucket)
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(key, "/"), "/") {
		if key != "" && (name == "" || name == "." || name == "..") {
			return "", true, fmt.Errorf("%s has a name that is empty, . or .., and stores differ on which key that means: "+
				"take it out, or check for an empty variable", printable.Line(userPath))
		}
	}
	return Path(bucket, strings.TrimSuffix(key, "/")), true, nil
}
