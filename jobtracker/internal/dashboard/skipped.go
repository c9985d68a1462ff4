package dashboard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// maxReportRead guards against a report that was replaced after the job.
	maxReportRead = 1 << 20
	// clockAllowance is for a file system with a clock of its own, or with coarse times.
	clockAllowance = 2 * time.Second
)

// A skippedRecord is a record, key or file that a job has left out.
type skippedRecord struct {
	Kind   string `json:"kind"`
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Offset int64  `json:"offset"`
	Key    string `json:"key"`
	Text   string `json:"text"` // which the report does not have
	Error  string `json:"error"`
}

func newSkippedRecord(row skipreport.Row, text []byte) skippedRecord {
	return skippedRecord{
		Kind: printable.Line(row.Kind), File: printable.Line(row.File), Line: row.Line, Offset: row.Offset,
		Key: printable.Line(row.Key), Text: printable.Line(text), Error: printable.Line(row.Error),
	}
}

// firstSkipped returns what the journal has of the things that a job skipped.
func firstSkipped(job *pb.JobStatus) []skippedRecord {
	records := []skippedRecord{}
	for _, skipped := range job.Skipped {
		records = append(records, newSkippedRecord(skipreport.RowOf(skipped), skipped.Text))
	}
	return records
}

// skipped gives the first entries of the report in a job's output. The page needs
// that only for a job of the first release, of which the journal has none.
func (s *Server) skipped(ctx context.Context, r *http.Request) ([]skippedRecord, error) {
	job, err := s.jobTracker.GetJob(ctx, &pb.JobRequest{Job: r.PathValue("job"), Brief: true})
	if err != nil {
		return nil, err
	}
	if job.State != pb.State_SUCCEEDED {
		return nil, status.Error(codes.NotFound, "only a job that has succeeded has a report of skipped records")
	}
	if err := s.checkNoSuccessor(ctx, job); err != nil {
		return nil, err
	}
	records, err := s.readReport(ctx, job)
	if err != nil && ctx.Err() == nil && !errors.Is(err, storage.ErrUnavailable) {
		return nil, status.Error(codes.NotFound, err.Error()) // asking again will not help
	}
	return records, err
}

// checkNoSuccessor looks for one of two signs that a job's output path has been used
// again. It is exact, but sees only this cluster's jobs. The report itself cannot name
// its job, since every run of a job must give the same bytes.
func (s *Server) checkNoSuccessor(ctx context.Context, job *pb.JobStatus) error {
	stream, err := s.jobTracker.ListJobs(ctx, &pb.ListJobsRequest{})
	if err != nil {
		return err
	}
	successor := ""
	err = receive(stream, func(other *pb.JobStatus) {
		if other.State == pb.State_SUCCEEDED && other.EndedMs > job.EndedMs && bytes.Equal(other.Output, job.Output) {
			successor = other.Id
		}
	})
	if err != nil || successor == "" {
		return err
	}
	return status.Errorf(codes.NotFound, "this job's report is gone: %s has since written to %s", successor, job.Output)
}

// checkWrittenDuring is the other sign: the report's time lies outside the job's.
func (s *Server) checkWrittenDuring(ctx context.Context, job *pb.JobStatus, path string) error {
	info, err := s.files.Stat(ctx, path)
	if err != nil {
		return err
	}
	earliest := time.UnixMilli(job.SubmittedMs).Add(-clockAllowance)
	latest := time.UnixMilli(job.EndedMs).Add(clockAllowance)
	if info.Modified.Before(earliest) || info.Modified.After(latest) {
		return fmt.Errorf("%s was not written while this job ran, so it may be another job's", path)
	}
	return nil
}

func (s *Server) readReport(ctx context.Context, job *pb.JobStatus) ([]skippedRecord, error) {
	path := storage.Join(string(job.Output), skipreport.Name)
	if err := s.checkWrittenDuring(ctx, job, path); err != nil {
		return nil, err
	}
	file, err := s.files.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := skipreport.Read(io.LimitReader(file, maxReportRead), pb.MostSkipped)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	records := []skippedRecord{}
	for _, row := range rows {
		if row.Kind != skipreport.Task { // those have a list of their own
			records = append(records, newSkippedRecord(row, nil))
		}
	}
	return records, nil
}
