package jobspec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
)

// hadoopsS3Key matches a key of Hadoop's connectors to S3, also as Spark spells it, and captures the rest of it.
var hadoopsS3Key = regexp.MustCompile(`^(?:spark\.hadoop\.)?fs\.s3[an]?\.(.*)`)

// s3Tuning matches the rest of such a key, and its value, if it bears only on speed or on
// how Hadoop itself works. Any other may say where data goes, or who can read it.
var s3Tuning = regexp.MustCompile(`^(connection\.ssl\.enabled=|downgrade\.syncable\.exceptions=|` +
	`connection\.(maximum|timeout|establish|request|acquisition|idle|ttl|keepalive)|` +
	`(impl|attempts|retry|maxRetries|sleepTimeSeconds|threads|max\.total\.tasks|executor|socket|paging|list|` +
	`block|buffer|fast\.upload|multipart|multiobjectdelete|readahead|prefetch|vectored|input|experimental|` +
	`committer|directory|change\.detection|path\.style\.access|user\.agent)[.=])`)

// tasksUseS3 reports whether the job's input or output is on S3.
func (s *Submission) tasksUseS3() bool {
	onS3 := func(path []byte) bool { return storage.IsS3(string(path)) }
	return onS3(s.Spec.Output) || slices.ContainsFunc(s.Spec.Inputs, onS3)
}

// checkS3Settings refuses those of Hadoop's settings that are not safe to ignore.
func (s *Submission) checkS3Settings() error {
	if output := string(s.Spec.Output); storage.IsS3(output) && storage.S3Location(output).Key == "" {
		return fmt.Errorf("the output cannot be a whole bucket: name a prefix in it, such as %sout", output)
	}
	buckets := s.buckets()
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		match := hadoopsS3Key.FindStringSubmatch(key)
		if match == nil || s.Settings[key] == "" {
			continue
		}
		for _, bucket := range buckets {
			name := strings.TrimPrefix(match[1], "bucket."+bucket+".")
			isForOtherBucket := strings.HasPrefix(name, "bucket.")
			if name == "connection.ssl.enabled" && !strings.EqualFold(s.Settings[key], "false") && s3.EndpointLacksTLS() {
				return fmt.Errorf("%s asks for TLS, and the endpoint is http: leave it out, or set AWS_ENDPOINT_URL to https",
					printable.Line(key))
			}
			if !isForOtherBucket && !s3Tuning.MatchString(name+"="+s.Settings[key]) {
				return fmt.Errorf("%s is not supported, and is not safe to ignore: leave it out, and %s",
					printable.Line(key), insteadOfS3Setting(name))
			}
		}
	}
	return nil
}

// buckets returns those of the job's input, output and shipped files.
func (s *Submission) buckets() []string {
	paths := []string{string(s.Spec.Output)}
	for _, input := range s.Spec.Inputs {
		paths = append(paths, string(input))
	}
	for _, file := range s.job.Files {
		paths = append(paths, file.absolute())
	}
	buckets := map[string]bool{}
	for _, path := range paths {
		if storage.IsS3(path) {
			buckets[storage.S3Location(path).Bucket] = true
		}
	}
	return slices.Sorted(maps.Keys(buckets))
}

var encryptionKey = regexp.MustCompile(`(?i)encrypt|\bcse\b`)

func insteadOfS3Setting(name string) string {
	switch {
	case encryptionKey.MatchString(name):
		return "make that encryption the bucket's default, which then applies to the output"
	case name == "requester.pays.enabled":
		return "give -D " + config.S3RequesterPays.Name + "=true"
	}
	return "set it on the bucket, or give each host " +
		"AWS_ENDPOINT_URL, AWS_REGION, and AWS_PROFILE or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
}
