package commit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const claimFile = "_mrmini_claim"

// An uploader commits by multipart upload, since S3 has no rename. An attempt uploads
// each file to its final key, and does not complete the upload. So the file stays
// invisible until Publish completes it, and is never copied.
//
// The jobs for one output share a hidden prefix beside it:
//
//	.mrmini-DIGEST/JOB/running       there from Prepare until CleanUp
//	.mrmini-DIGEST/JOB/uploads/FILE  a record of the uploads that were created together
//	.mrmini-DIGEST/JOB/pieces/FILE   an attempt's share of a file that is joined
//
// While a job publishes, the output holds two markers:
//
//	_mrmini_claim       keeps other jobs out
//	_mrmini_incomplete  says that the job has passed its checks, and is changing files
//
// Every object is labelled with its job and its writer. That is how a step which is
// repeated tells its own work from an earlier output, or from another job's.
//
// The layout is part of the protocol, since a compiled job has its own copy of this code.
type uploader struct {
	Options // Staging is .mrmini-DIGEST/JOB
	files   storage.FS
	client  *s3.Client
	// fenced is set if a request may come late: see multipart_write.go.
	fenced bool
}

func uploadStagingDir(job, output string) string {
	parent, name := storage.Split(output)
	return storage.Join(parent, ".mrmini-"+shortDigest(name)+"/"+job)
}

// shortDigest stands for a name within a key, whose length is limited.
func shortDigest(name string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))) }

func runningMarker(staging string) string { return storage.Join(staging, "running") }

func (u uploader) label(writer string) string { return u.Job + " " + writer }

func jobOf(object s3.Object) string {
	job, _, _ := strings.Cut(object.Label, " ")
	return job
}

// Prepare spares the job its work if it could not publish as things stand.
func (u uploader) Prepare(ctx context.Context) error {
	if _, err := u.lookAtClaim(ctx); err != nil {
		return err
	}
	return u.client.PutAndTest(ctx, runningMarker(u.Staging), u.label("staging"))
}

// lookAtClaim returns the output's claim, if any, and fails if it keeps this job out. One
// that came late keeps nobody out: its job has ended, and has left nothing half done.
func (u uploader) lookAtClaim(ctx context.Context) (s3.Object, error) {
	claim, err := u.client.Head(ctx, u.inOutput(claimFile))
	holder := jobOf(claim)
	if err != nil || holder == "" || holder == u.Job {
		return claim, err
	}
	running, err := u.client.Head(ctx, runningMarker(uploadStagingDir(holder, u.Output)))
	if err != nil {
		return claim, err
	}
	incomplete, err := u.client.Head(ctx, u.inOutput(storage.IncompleteMarker))
	if err != nil || !running.Exists() && jobOf(incomplete) != holder {
		return claim, err
	}
	return claim, fmt.Errorf("%s is being published by %s; if that job was cut short, "+
		"restart its JobTracker or resume it, and only if it is gone for good, remove %s",
		printable.Line(u.Output), printable.Line(holder), printable.Line(u.inOutput(claimFile)))
}

// Check counts the job as published from the first change to the output, since it is
// then too late to give up for a change of the input.
func (u uploader) Check(ctx context.Context) error {
	incomplete, err := u.client.Head(ctx, u.inOutput(storage.IncompleteMarker))
	if err != nil {
		return err
	}
	if jobOf(incomplete) == u.Job {
		return fmt.Errorf("%w, since the job has begun to publish %s; "+
			"if the journal is from a backup, run the job again", ErrStagingGone, u.Output)
	}
	running, err := u.client.Head(ctx, runningMarker(u.Staging))
	if err != nil || running.Exists() {
		return err
	}
	return fmt.Errorf("%w: %s was removed while the job ran, or the journal is from a backup; run the job again",
		ErrStagingGone, u.Staging)
}

// Verify has nothing to find. An open upload cannot be read, and S3 refuses to complete
// one that has lost a part.
func (uploader) Verify(context.Context, []*pb.Attempt, bool) error { return nil }

// forEach works on several items at a time. After an error it begins no more, and
// interrupts none: a request that is given up may still take effect later.
func forEach[T any](items []T, work func(T) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(s3.RequestsAtOnce)
	for _, item := range items {
		if failed.Err() != nil {
			break
		}
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
