package s3

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
)

// hadoopsKey matches a setting of Hadoop's connectors to S3, also as Spark spells it, and captures the rest of it.
var hadoopsKey = regexp.MustCompile(`^(?:spark\.hadoop\.)?fs\.s3[an]?\.(.*)`)

// tuning matches the rest of such a key, and its value, if it bears only on speed or on
// how Hadoop itself works. Any other may say where data goes, or who can read it.
var tuning = regexp.MustCompile(`^(connection\.ssl\.enabled=|downgrade\.syncable\.exceptions=|` +
	`connection\.(maximum|timeout|establish|request|acquisition|idle|ttl|keepalive)|` +
	`(impl|attempts|retry|maxRetries|sleepTimeSeconds|threads|max\.total\.tasks|executor|socket|paging|list|` +
	`block|buffer|fast\.upload|multipart|multiobjectdelete|readahead|prefetch|vectored|input|experimental|` +
	`committer|directory|change\.detection|path\.style\.access|user\.agent)[.=])`)

// CheckJob refuses a whole bucket as a job's output, and those of Hadoop's settings that are not
// safe to ignore for a path of the job.
func CheckJob(settings config.Settings, path string, isOutput bool) error {
	bucket, key := Split(path)
	if isOutput && key == "" {
		return fmt.Errorf("the output cannot be a whole bucket: name a prefix in it, such as %sout", path)
	}
	for _, setting := range slices.Sorted(maps.Keys(settings)) {
		match, value := hadoopsKey.FindStringSubmatch(setting), settings[setting]
		if match == nil || value == "" {
			continue
		}
		name := strings.TrimPrefix(match[1], "bucket."+bucket+".")
		isForOtherBucket := strings.HasPrefix(name, "bucket.")
		if name == "connection.ssl.enabled" && !strings.EqualFold(value, "false") && endpointLacksTLS() {
			return fmt.Errorf("%s asks for TLS, and the endpoint is http: leave it out, or set AWS_ENDPOINT_URL to https",
				printable.Line(setting))
		}
		if !isForOtherBucket && !tuning.MatchString(name+"="+value) {
			return fmt.Errorf("%s is not supported, and is not safe to ignore: leave it out, and %s",
				printable.Line(setting), insteadOf(name))
		}
	}
	return nil
}

func endpointLacksTLS() bool {
	host, err := readHostConfig()
	return err == nil && host.endpoint.Scheme == "http"
}

var encryptionKey = regexp.MustCompile(`(?i)encrypt|\bcse\b`)

func insteadOf(name string) string {
	switch {
	case encryptionKey.MatchString(name):
		return "make that encryption the bucket's default, which then applies to the output"
	case name == "requester.pays.enabled":
		return "give -D " + config.S3RequesterPays.Name + "=true"
	}
	return "set it on the bucket, or give each host " +
		"AWS_ENDPOINT_URL, AWS_REGION, and AWS_PROFILE or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
}
