package render

import (
	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// mostSamples bounds the samples of a job. Each attempt's log has the rest.
const mostSamples = 3

// A sample is a winning attempt's notice, such as a little of what its commands wrote on stderr.
type sample struct {
	Attempt string `json:"attempt"`
	Text    string `json:"text"`
}

func (j *Job) samples(topic string) []sample {
	samples := []sample{}
	for _, attempt := range j.winners() {
		for _, notice := range attempt.Result.GetNotices() {
			if notice.Topic == topic && len(samples) < mostSamples {
				samples = append(samples, sample{attempt.Id, notice.Text})
			}
		}
	}
	return samples
}

// describeStderr tells of the commands that succeeded but wrote on stderr.
func (j *Job) describeStderr(f *fields) {
	commands := j.standard(pb.StandardCounter_COMMANDS_WITH_STDERR)
	if commands == 0 {
		return
	}
	f.add("stderr", "%s wrote on stderr", printable.Count(commands, "command"))
	samples := j.samples(pb.StderrTopic)
	for _, sample := range samples {
		f.add("stderr", "%s", sample.Text)
	}
	if len(samples) > 0 && !j.Printed { // Such a job may be forgotten, with its logs.
		f.add("stderr", "the whole log: %s", j.command("logs", samples[0].Attempt))
	}
}

// Stderr returns the part of the summary that tells of commands' stderr, if any.
func (j *Job) Stderr() string {
	var f fields
	j.describeStderr(&f)
	return f.String()
}
