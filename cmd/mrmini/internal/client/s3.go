package client

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// hadoopsS3Setting matches the settings by which Hadoop finds a store and signs in.
var hadoopsS3Setting = regexp.MustCompile(
	`^fs\.s3[an]?\.(.*\.)?(access\.key|secret\.key|session\.token|awsAccessKeyId|awsSecretAccessKey|endpoint|region)$`)

// tasksUseS3 reports whether the job's input or output is on S3.
func (s *Submission) tasksUseS3() bool {
	onS3 := func(path []byte) bool { return storage.IsS3(string(path)) }
	return onS3(s.Spec.Output) || slices.ContainsFunc(s.Spec.Inputs, onS3)
}

// checkS3Settings refuses what would be ignored, and could put a secret in the
// journal and in every task's environment.
func (s *Submission) checkS3Settings() error {
	if output := string(s.Spec.Output); storage.IsS3(output) && storage.S3Location(output).Key == "" {
		return fmt.Errorf("the output cannot be a whole bucket: name a prefix in it, such as %sout", output)
	}
	shipsFromS3 := slices.ContainsFunc(s.job.Files, func(file File) bool { return storage.IsS3(file.Path) })
	if !s.tasksUseS3() && !shipsFromS3 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		if hadoopsS3Setting.MatchString(key) {
			return fmt.Errorf("%s is not read, and settings are stored and shown: leave it out, and give each host "+
				"AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL", printable.Line(key))
		}
	}
	return nil
}
