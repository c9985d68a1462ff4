package jobtracker

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"

	"github.com/mrmini/mrmini/internal/base/hostlist"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ListTrackers returns every tracker that the JobTracker knows.
func (s *service) ListTrackers(context.Context, *pb.ListTrackersRequest) (*pb.TrackerList, error) {
	list := &pb.TrackerList{}
	return list, s.loop.look(func() { list.Trackers = s.loop.scheduler.Trackers() })
}

// RefreshTrackers applies the allow and deny files, if both can be read.
func (s *service) RefreshTrackers(ctx context.Context, _ *pb.RefreshTrackersRequest) (*pb.TrackerList, error) {
	hosts, err := readHosts(s.settings)
	if err != nil {
		return nil, refuse(codes.FailedPrecondition, fmt.Errorf("%w; the old lists stay in force", err))
	}
	err = s.loop.do(func() {
		s.loop.hosts = hosts
		s.loop.scheduler.SetHosts(hosts)
	})
	if err != nil {
		return nil, err
	}
	s.log.Info("host lists read", "allowed", len(hosts.Allow), "denied", len(hosts.Deny))
	return s.ListTrackers(ctx, nil)
}

// ReportEvent passes on what an agent or a launcher has seen.
func (s *service) ReportEvent(_ context.Context, event *pb.Event) (*pb.ReportEventResponse, error) {
	return &pb.ReportEventResponse{}, s.loop.do(func() { s.loop.scheduler.Report(event) })
}

func readHosts(settings config.Settings) (scheduler.Hosts, error) {
	allow, allowErr := readHostFile(config.HostsFile, settings)
	deny, denyErr := readHostFile(config.ExcludeFile, settings)
	return scheduler.Hosts{Allow: allow, Deny: deny}, errors.Join(allowErr, denyErr)
}

func readHostFile(setting config.Setting[string], settings config.Settings) ([]string, error) {
	path := setting.Get(settings)
	if path == "" {
		return nil, nil
	}
	names, err := hostlist.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", setting.Name, err)
	}
	return names, nil
}
