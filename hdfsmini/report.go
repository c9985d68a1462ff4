package hdfsmini

import (
	"context"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// A Report is the state of a whole store.
type Report struct {
	// SafeMode says why the NameNode takes no changes yet. It is empty when it does.
	SafeMode  string     `json:"safe_mode"`
	Datanodes []Datanode `json:"datanodes"` // in name order
	Health
}

// The states of a datanode.
const (
	Live    = "live"    // it has reported its blocks, and sends heartbeats
	Suspect = "suspect" // it is silent, and gets no new blocks
	Lost    = "lost"    // it is silent past the expiry interval, and its blocks are copied elsewhere
	Refused = "refused" // the NameNode turned it away
)

// A Datanode is one that has joined the store at some time, or is trying to.
type Datanode struct {
	Name      string `json:"name"`
	Host      string `json:"host"`
	Address   string `json:"address"`
	State     string `json:"state"`
	Reason    string `json:"reason"` // why it is not live
	Replicas  int64  `json:"replicas"`
	UsedBytes int64  `json:"used_bytes"`
	FreeBytes int64  `json:"free_bytes"`
}

// Health counts files and blocks. Only replicas on live datanodes count, and an
// unhealthy block is in one of the three classes.
type Health struct {
	Files           int64 `json:"files"`
	Bytes           int64 `json:"bytes"`
	Blocks          int64 `json:"blocks"`
	UnderReplicated int64 `json:"under_replicated"` // has good replicas, but too few
	Corrupt         int64 `json:"corrupt"`          // has only corrupt replicas
	Missing         int64 `json:"missing"`          // has no replicas
}

// Healthy reports whether every block has all its replicas.
func (h Health) Healthy() bool { return h.UnderReplicated+h.Corrupt+h.Missing == 0 }

// A HurtBlock lacks some of its replicas.
type HurtBlock struct {
	Path     string    `json:"path"`
	Index    int       `json:"index"` // in the file, from 0
	ID       string    `json:"block"` // the name of its files on the datanodes
	Harm     string    `json:"harm"`  // under_replicated, corrupt or missing
	Wanted   int       `json:"wanted"`
	Replicas []Replica `json:"replicas"`
}

// A Replica is one datanode's copy of a block.
type Replica struct {
	Datanode string `json:"datanode"`
	State    string `json:"state"` // the datanode's
	Corrupt  bool   `json:"corrupt"`
}

// Report describes the store. It works in safe mode too.
func (c *Client) Report(ctx context.Context) (*Report, error) {
	reply, err := call(ctx, c, c.namenode.Report, &hdfspb.ReportRequest{})
	if err != nil {
		return nil, err
	}
	report := &Report{SafeMode: reply.GetSafeMode(), Datanodes: []Datanode{}, Health: newHealth(reply.GetHealth())}
	for _, node := range reply.GetDatanodes() {
		at, usage := node.GetLocation(), node.GetUsage()
		report.Datanodes = append(report.Datanodes, Datanode{
			Name: at.GetDatanode(), Host: at.GetHost(), Address: at.GetAddress(),
			State: strings.ToLower(at.GetState().String()), Reason: node.GetReason(),
			Replicas: usage.GetReplicas(), UsedBytes: usage.GetUsedBytes(), FreeBytes: usage.GetFreeBytes(),
		})
	}
	return report, nil
}

// allDatanodesLive reports whether the NameNode knows of every replica that there is.
func (c *Client) allDatanodesLive(ctx context.Context) bool {
	report, err := c.Report(ctx)
	return err == nil && !slices.ContainsFunc(report.Datanodes, func(node Datanode) bool { return node.State != Live })
}

// Check returns what the NameNode knows of the files at or under path, with
// each unhealthy block in name order. It reads no data.
func (c *Client) Check(ctx context.Context, path string) (health Health, unhealthy []HurtBlock, err error) {
	err = c.retry(ctx, func(ctx context.Context) error {
		unhealthy = nil
		stream, err := c.namenode.Check(ctx, &hdfspb.PathRequest{Path: clean(path)})
		if err != nil {
			return err
		}
		return rpc.Receive(stream, func(page *hdfspb.CheckPage) error {
			for _, b := range page.GetBlocks() {
				unhealthy = append(unhealthy, newHurtBlock(b))
			}
			health = newHealth(page.GetHealth())
			return nil
		})
	})
	return health, unhealthy, pathError("check", path, err)
}

func newHealth(h *hdfspb.Health) Health {
	return Health{h.GetFiles(), h.GetBytes(), h.GetBlocks(), h.GetUnderReplicated(), h.GetCorrupt(), h.GetMissing()}
}

func newHurtBlock(b *hdfspb.UnhealthyBlock) HurtBlock {
	id := block.FromProto(b.GetBlock().GetId())
	unhealthy := HurtBlock{
		Path: string(b.GetPath()), Index: int(id.Index), ID: id.String(),
		Harm: strings.ToLower(b.GetCondition().String()), Wanted: int(b.GetWanted()), Replicas: []Replica{},
	}
	for _, at := range b.GetBlock().GetReplicas() {
		state := strings.ToLower(at.GetState().String())
		unhealthy.Replicas = append(unhealthy.Replicas, Replica{at.GetDatanode(), state, at.GetCorrupt()})
	}
	return unhealthy
}
