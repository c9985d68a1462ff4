package jobcmd

import (
	"context"
	"regexp"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/base/errkind"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Kind is what an id names.
type Kind string

// The kinds of id that commands take.
const (
	Job     Kind = "job"
	Attempt Kind = "attempt"
)

// mostMatches is how many ids an ambiguous suffix is shown to fit.
const mostMatches = 5

var suffixForm = regexp.MustCompile(`^[0-9_mr]*[0-9]$`)

// ExpandSuffix returns the one id that ends with text, or text itself if that is no suffix.
// It looks among the jobs that "job list" shows and, if nothing there fits, the embedded ones.
func (t *Target) ExpandSuffix(ctx context.Context, kind Kind, text string) (string, error) {
	if !suffixForm.MatchString(text) {
		return text, nil
	}
	switch matches, err := t.firstMatches(ctx, kind, text); {
	case err != nil:
		return "", err
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return "", errkind.Errorf(client.ErrInvalid,
			"several %ss' ids end with %s, so give more of it. Among them:\n  %s",
			kind, text, strings.Join(matches[:min(len(matches), mostMatches)], "\n  "))
	case t.Cluster != nil:
		return new(Target).ExpandSuffix(ctx, kind, text)
	}
	return "", errkind.Errorf(client.ErrNotFound,
		"no %s's id ends with %s: 'mrmini job list' shows the jobs", kind, text)
}

func (t *Target) firstMatches(ctx context.Context, kind Kind, suffix string) (matches []string, err error) {
	const fieldsAfterJob = 3 // of an attempt's id, as in m_000000_0
	fields := strings.Split(suffix, "_")
	jobSuffix := strings.Join(fields[:max(0, len(fields)-fieldsAfterJob)], "_")
	jobs, err := t.Jobs(ctx, false)
	for _, job := range jobs {
		if err != nil || len(matches) >= mostMatches {
			break
		}
		var attempts []*pb.Attempt
		if kind == Job && strings.HasSuffix(job.Id, suffix) {
			matches = append(matches, job.Id)
		} else if kind == Attempt && strings.HasSuffix(job.Id, jobSuffix) {
			err = t.withJob(ctx, job.Id, func(c connection) (err error) {
				attempts, err = c.Attempts(ctx, c.job)
				return err
			})
		}
		for _, attempt := range attempts {
			if strings.HasSuffix(attempt.Id, suffix) {
				matches = append(matches, attempt.Id)
			}
		}
	}
	return matches, err
}
