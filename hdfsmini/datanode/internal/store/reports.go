package store

import (
	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// Reports wait for the NameNode in one queue, in the order in which things happened.
// Each session starts it afresh. Between sessions it grows only by the blocks that
// were being written, and by what the scanner newly finds.

// report queues the present state of a replica. The caller holds mu.
func (s *Store) report(id block.ID, verified bool) {
	report := &hdfspb.Replica{Block: id.Proto(), State: hdfspb.Replica_GONE}
	if r := s.replicas[id]; r != nil {
		report.State, report.Length = hdfspb.Replica_STORED, r.length
		if r.corrupt {
			report.State = hdfspb.Replica_CORRUPT
		} else if verified {
			report.State = hdfspb.Replica_VERIFIED
		}
	}
	s.reports = append(s.reports, report)
	signal(s.Changed)
}

// ReportFailedCopy queues the end of a copy that has left no replica.
func (s *Store) ReportFailedCopy(id block.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reports = append(s.reports, &hdfspb.Replica{Block: id.Proto(), State: hdfspb.Replica_COPY_FAILED})
	signal(s.Changed)
}

// TakeReports returns the oldest reports up to a limit, and whether that is all of them.
func (s *Store) TakeReports(limit int) (reports []*hdfspb.Replica, all bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.reports) > limit {
		reports, s.reports = s.reports[:limit], s.reports[limit:]
		signal(s.Changed)
		return reports, false
	}
	reports, s.reports = s.reports, nil
	return reports, true
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
