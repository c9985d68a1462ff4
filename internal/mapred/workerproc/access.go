package workerproc

import (
	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Relay returns the access to give to workers, which know one address for each kind
// of master. Where there are several, it leads to the leaders until stop is called.
func Relay(access *pb.Access) (relayed *pb.Access, stop func(), err error) {
	if !rpc.IsSeveral(access.GetJobtracker()) && !rpc.IsSeveral(access.GetNamenode()) {
		return access, func() {}, nil
	}
	key, err := rpc.LoadKey(string(access.KeyFile))
	if err != nil {
		return nil, nil, err
	}
	jobTracker, stopJobTracker, err := key.Relay(access.Jobtracker)
	if err != nil {
		return nil, nil, err
	}
	nameNode, stopNameNode, err := key.Relay(access.Namenode)
	if err != nil {
		stopJobTracker()
		return nil, nil, err
	}
	relayed = proto.CloneOf(access)
	relayed.Jobtracker, relayed.Namenode = jobTracker, nameNode
	return relayed, func() {
		stopJobTracker()
		stopNameNode()
	}, nil
}
