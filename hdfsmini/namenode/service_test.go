package namenode

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

func TestAFailedCommitIsFatalAndNothingIsBuiltOnIt(t *testing.T) {
	names, err := namespace.Open(filepath.Join(t.TempDir(), "namespace.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer names.Close()
	s := &service{log: hclog.NewNullLogger(), names: names, group: rungroup.New()}
	if err := names.View(s.load); err != nil {
		t.Fatal(err)
	}
	failed := s.commit(1, func(namespace.Tx) error { return syscall.EIO }, func() { t.Error("the change was applied") })
	_, next := s.MkdirAll(t.Context(), &hdfspb.MkdirRequest{Request: 2, Path: []byte("/d")})
	if status.Code(failed) != codes.Unavailable || status.Code(next) != codes.Unavailable || !errors.Is(s.group.Err(), syscall.EIO) {
		t.Errorf("got %v, then %v, and the fatal error %v; want to be told twice to try again, and EIO", failed, next, s.group.Err())
	}
}
