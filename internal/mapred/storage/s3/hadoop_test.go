package s3

import (
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

func TestHadoopsS3SettingsAreRefusedUnlessSafeToIgnore(t *testing.T) {
	s3test.Setenv(t, "http://127.0.0.1:9")
	check := func(pair, output string) error {
		settings, err := config.Parse([]string{pair})
		if err != nil {
			t.Fatal(err)
		}
		return CheckJob(settings, output, true)
	}
	for pair, advice := range map[string]string{
		"fs.s3a.encryption.algorithm=SSE-KMS":                           "bucket's default",
		"fs.s3a.server-side-encryption-algorithm=AES256":                "bucket's default",
		"fs.s3a.bucket.my.logs.encryption.algorithm=SSE-C":              "bucket's default",
		"fs.s3.enableServerSideEncryption=true":                         "bucket's default",
		"fs.s3.cse.enabled=true":                                        "bucket's default",
		"fs.s3a.acl.default=BucketOwnerFullControl":                     "on the bucket",
		"fs.s3a.assumed.role.arn=arn:aws:iam::111122223333:role/writer": "AWS_PROFILE",
		"fs.s3a.endpoint=http://127.0.0.1:9":                            "AWS_ENDPOINT_URL",
		"fs.s3a.connection.ssl.enabled=true":                            "AWS_ENDPOINT_URL",
		"spark.hadoop.fs.s3a.encryption.algorithm=SSE-KMS":              "bucket's default",
		"fs.s3a.downgrade.syncable.exceptions=true":                     "",
		"fs.s3a.connection.ssl.enabled=false":                           "",
		"fs.s3a.of.a.later.hadoop=1":                                    "leave it out",
		"fs.s3a.bucket.my.logs.requester.pays.enabled=true":             "mrmini.s3.requester.pays",
		"fs.s3a.bucket.other.encryption.algorithm=SSE-KMS":              "",
		"fs.s3a.bucket.my.logs.connection.maximum=100":                  "",
		"fs.s3a.encryption.algorithm=":                                  "",
		"fs.s3a.path.style.access=true":                                 "",
		"fs.s3a.requester.pays.enabled=true":                            "",
	} {
		err := check(pair, "s3://my.logs/out")
		if (err == nil) != (advice == "") || err != nil && !strings.Contains(err.Error(), advice) {
			t.Errorf("%s: got %v, want the advice %q", pair, err, advice)
		}
	}
	s3test.Setenv(t, "https://127.0.0.1:9")
	if err := check("fs.s3a.connection.ssl.enabled=true", "s3://my.logs/out"); err != nil {
		t.Error(err)
	}
}
