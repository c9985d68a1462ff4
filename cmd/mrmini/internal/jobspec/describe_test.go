package jobspec

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// TestMain makes the test binary a job too: one that dies if it has to sample.
func TestMain(m *testing.M) {
	link, request, err := workerproc.Accept()
	if errors.Is(err, workerproc.ErrNoParent) {
		os.Exit(m.Run())
	}
	if string(request.GetDescribe().GetSettings()[config.Reducers.Name]) != "1" {
		os.Exit(7)
	}
	_ = link.Send(&pb.Report{Kind: &pb.Report_Description{Description: &pb.Description{Name: "fragile"}}})
}

func TestAJobThatCannotSampleGetsOneReducerUnlessMoreWereAskedFor(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	job := scriptJob(t)
	job.Script, job.Binary = nil, self
	grow(t, "in/a", 768<<20)

	s := prepare(t, job, nil)
	reducers := string(s.Spec.Settings[config.Reducers.Name])
	if reducers != "1" || s.Spec.Name != "fragile" || !strings.Contains(strings.Join(s.Warnings, ""), "code 7") {
		t.Errorf("%q got %s reducers and the warnings %q, want one of each", s.Spec.Name, reducers, s.Warnings)
	}

	job.Settings[config.Reducers.Name] = "3"
	if _, err := Prepare(t.Context(), job, &pb.Access{}, nil); !errors.Is(err, client.ErrInvalid) || !strings.Contains(err.Error(), "--reducers 1") {
		t.Errorf("with 3 reducers asked for, got %v, want a refusal", err)
	}
}
