package clusterstate

import (
	"testing"

	"github.com/mrmini/mrmini/proto/adminpb"
)

func TestAHostIsDrainedOnlyIfBothMastersSaySo(t *testing.T) {
	type side struct {
		absence, need string
		draining      bool
	}
	list := func(s side) *adminpb.NodeList {
		daemon := &adminpb.Daemon{Name: "h", Host: "h", Absence: s.absence}
		list := &adminpb.NodeList{Daemons: []*adminpb.Daemon{daemon}}
		if s.need != "" {
			daemon.NeededFor = []string{s.need}
		}
		if s.draining {
			list.Draining = []string{"h"}
		}
		return list
	}
	for _, test := range []struct {
		tracker, datanode side
		state, reason     string
	}{
		{side{}, side{}, Live, ""},
		{side{absence: "silent"}, side{}, Degraded, "tracker h: silent"},
		{side{absence: "silent"}, side{absence: "gone"}, Down, "tracker h: silent; datanode h: gone"},
		{side{draining: true}, side{draining: true, need: "a block"}, Draining, "datanode h: a block"},
		{side{}, side{draining: true}, Draining, "only one of the masters drains it: drain or undrain it again"},
		{side{draining: true}, side{draining: true}, Drained, "safe to stop"},
		{side{draining: true, absence: "gone"}, side{draining: true}, Drained, "safe to stop"},
		{
			side{draining: true, absence: "gone"}, side{draining: true, absence: "gone"},
			Drained, "stopped; `mrmini node forget h` takes it off this list",
		},
	} {
		hosts := merge([]*adminpb.NodeList{list(test.tracker), list(test.datanode)})
		if len(hosts) != 1 || hosts[0].State != test.state || hosts[0].Reason != test.reason {
			t.Errorf("%+v: got %+v", test, hosts)
		}
	}
}
