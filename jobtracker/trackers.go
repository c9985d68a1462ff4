package jobtracker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/grpc/codes"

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
	err = s.loop.do(func(now time.Time) {
		s.loop.hosts = hosts
		s.loop.scheduler.SetHosts(now, hosts)
	})
	if err != nil {
		return nil, err
	}
	s.log.Info("host lists read", "allowed", len(hosts.Allow), "denied", len(hosts.Deny))
	return s.ListTrackers(ctx, nil)
}

func readHosts(settings config.Settings) (scheduler.Hosts, error) {
	allow, allowErr := readHostFile(config.HostsFile, settings)
	deny, denyErr := readHostFile(config.ExcludeFile, settings)
	return scheduler.Hosts{Allow: allow, Deny: deny}, errors.Join(allowErr, denyErr)
}

// readHostFile returns the names in a file in which # starts a comment.
func readHostFile(setting config.Setting[string], settings config.Settings) ([]string, error) {
	path := setting.Get(settings)
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", setting.Name, err)
	}
	var names []string
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		names = append(names, strings.Fields(strings.ReplaceAll(line, ",", " "))...)
	}
	return names, nil
}
