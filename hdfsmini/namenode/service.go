package namenode

import (
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/blockmap"
	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/adminpb"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// service joins the namespace, which is on disk, to the block map, which is in
// memory. A change is synced in the first before the second hears of it, so no
// replica is deleted for a change that a crash could undo.
type service struct {
	hdfspb.UnimplementedNameNodeServer
	adminpb.UnimplementedBackupServer
	adminpb.UnimplementedNodesServer
	adminpb.UnimplementedOrphansServer

	key      *rpc.Key
	settings config.Settings
	log      hclog.Logger
	group    *rungroup.Group

	changing sync.Mutex // held through a change; taken before mu
	names    *namespace.Namespace
	refusing bool // the disk has refused the latest change

	mu     sync.Mutex // never held while the disk or the network is awaited
	blocks *blockmap.Map
}

// locked returns what a function of the block map does.
func locked[T any](s *service, f func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return f()
}

// commit stores a change, and then shows it to the block map with apply, if
// there is one. A request that has been carried out before does neither.
func (s *service) commit(request uint64, change func(namespace.Tx) error, apply func()) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.group.Err() != nil {
		return errStopping
	}
	if s.names.Done(request) {
		return nil
	}
	err := s.names.Update(request, change)
	if errors.Is(err, boltfile.ErrNotWritten) {
		return s.refuseChange(err)
	}
	if err == nil && s.refusing && request != 0 {
		s.refusing = false
		s.log.Info("the namespace takes changes again")
	}
	if _, refused := status.FromError(err); !refused {
		// The change may or may not be on the disk. Only a restart can tell.
		s.group.Fail(fmt.Errorf("write the namespace: %w", err))
		return errStopping
	}
	if err == nil && apply != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		apply()
	}
	return err
}

// refuseChange answers a change that the disk did not take. The block map has
// not heard of it either, so there is nothing to undo. To clients it is an
// outage, which they wait out.
func (s *service) refuseChange(cause error) error {
	if !s.refusing {
		s.refusing = true
		s.log.Error("changes are refused until there is room; reads go on", "error", cause)
	}
	return status.Error(codes.Unavailable,
		printable.Line(fmt.Sprintf("the NameNode takes no changes until its disk has room: %v", cause)))
}

// serveOnce is serve for a client's request, whose number tells a repeat of it.
func (s *service) serveOnce(request uint64, change func(namespace.Tx) error, apply func()) error {
	if request == 0 {
		return invalid("the request has no number")
	}
	return s.serve(request, change, apply)
}

// serve is commit for a user's change. It waits out safe mode, in which a datanode that
// runs may not be live yet.
func (s *service) serve(request uint64, change func(namespace.Tx) error, apply func()) error {
	if err := s.checkSafeMode(); err != nil {
		return err
	}
	return s.commit(request, change, apply)
}

var errStopping = status.Error(codes.Unavailable, "the NameNode is stopping; its log says why")

func (s *service) checkSafeMode() error {
	if reason := locked(s, s.blocks.SafeMode); reason != "" {
		return status.Error(codes.Unavailable, reason)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return status.Error(codes.InvalidArgument, printable.Line(fmt.Sprintf(format, args...)))
}

func checkReplication(replication int64) error {
	if replication < 1 || replication > config.MaxReplication {
		return invalid("replication must be from 1 to %d", config.MaxReplication)
	}
	return nil
}
