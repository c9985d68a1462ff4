package jobcmd

import (
	"context"
	"regexp"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// mostMatches is how many ids an ambiguous suffix is shown to fit.
const mostMatches = 5

var suffixForm = regexp.MustCompile(`^[0-9_mr]*[0-9]$`)

// IsSuffix reports whether text could be the end of an id.
func IsSuffix(text string) bool { return suffixForm.MatchString(text) }

// FindJob returns the one job whose id ends with suffix.
func (t *Target) FindJob(ctx context.Context, suffix string) (id.Job, error) {
	name, err := t.findUnique(ctx, "job", suffix, func(job string) ([]string, error) { return []string{job}, nil })
	if err != nil {
		return id.Job{}, err
	}
	return id.ParseJob(name)
}

// FindAttempt returns the one attempt whose id ends with suffix.
func (t *Target) FindAttempt(ctx context.Context, suffix string) (id.Attempt, error) {
	const fieldsAfterJob = 3 // as in m_000000_0
	fields := strings.Split(suffix, "_")
	jobSuffix := strings.Join(fields[:max(0, len(fields)-fieldsAfterJob)], "_")
	name, err := t.findUnique(ctx, "attempt", suffix, func(job string) ([]string, error) {
		if !strings.HasSuffix(job, jobSuffix) {
			return nil, nil
		}
		return t.attemptIDs(ctx, job)
	})
	if err != nil {
		return id.Attempt{}, err
	}
	return id.ParseAttempt(name)
}

func (t *Target) attemptIDs(ctx context.Context, job string) (names []string, err error) {
	var attempts []*pb.Attempt
	err = t.withJob(ctx, job, func(c connection) error {
		attempts, err = c.Attempts(ctx, job)
		return err
	})
	for _, attempt := range attempts {
		names = append(names, attempt.Id)
	}
	return names, err
}

// idsOfJob lists those ids within a job that a suffix may fit.
type idsOfJob func(job string) ([]string, error)

// findUnique looks among the jobs that "job list" shows and, if nothing there fits,
// among the embedded ones.
func (t *Target) findUnique(ctx context.Context, kind, suffix string, idsOf idsOfJob) (string, error) {
	jobs, err := t.Jobs(ctx, false)
	if err != nil {
		return "", err
	}
	matches, err := firstMatches(jobs, suffix, idsOf)
	if err == nil && len(matches) == 0 && t.Cluster != nil {
		if jobs, err = embedded.Jobs(ctx); err == nil {
			matches, err = firstMatches(jobs, suffix, idsOf)
		}
	}
	switch {
	case err != nil:
		return "", err
	case len(matches) == 0:
		return "", errkind.Errorf(client.ErrNotFound, "no %s's id ends with %s: 'mrmini job list' shows the jobs",
			kind, suffix)
	case len(matches) > 1:
		return "", errkind.Errorf(client.ErrInvalid,
			"several %ss' ids end with %s, so give more of it. Among them:\n  %s",
			kind, suffix, strings.Join(matches, "\n  "))
	}
	return matches[0], nil
}

func firstMatches(jobs []*pb.JobStatus, suffix string, idsOf idsOfJob) (matches []string, err error) {
	for _, job := range jobs {
		names, err := idsOf(job.Id)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if strings.HasSuffix(name, suffix) {
				matches = append(matches, name)
			}
			if len(matches) == mostMatches {
				return matches, nil
			}
		}
	}
	return matches, nil
}
