// Package replicate runs a master, alone or as one of several that hold the same
// bbolt file. It knows nothing of what is in the file.
//
// A master that is alone opens its file and serves. Several elect a leader with
// hashicorp/raft, and only the leader serves, for one Term at a time. Each term
// starts from the file exactly as after a restart. The leader works out the writes of
// a change, Raft commits them, and every master repeats them in its own file. So the
// masters' own logic need not be deterministic.
//
//	member.go       the start and stop of one of several masters
//	term.go         leading: committing changes, and checking the lead before answering
//	store.go        the file as Raft's state machine
//	change.go       an entry of the log
//	compare.go      making sure that the copies are alike
//	log.go          Raft's log on the disk
//	snapshots.go    Raft's snapshots on the disk
//	disk.go         noticing a disk that hangs
//	logger.go       which of Raft's words the operator sees
//	membership.go   founding a group, and taking in masters whose disks are empty
//	status.go       what a master tells others of itself
//	transport.go    Raft's connections
//	inbox.go        how messages reach Raft
//	copies.go       reading the files of stopped masters
//	port.go         the one port that all of this shares
//
// Beside the file, each of several masters keeps a directory:
//
//	raft/log.db       its id, its votes, and the log since about the last snapshot
//	raft/snapshots/   a copy of the file, from which an empty master is filled
package replicate

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/rpc"
)

// Config describes a master.
type Config struct {
	Path   string // of its file, in a directory that exists
	Format boltfile.Format
	Listen string // host:port
	// Masters lists the addresses of all the masters, this one's among them. With
	// fewer than two it is alone.
	Masters string
	Key     *rpc.Key
	Log     hclog.Logger
	Metrics prometheus.Registerer // may be nil

	// Listening, if set, is called before the master serves, to add to its group what runs
	// whether or not it leads. It gets what to dial for the service, and the instance in
	// the master's masterpb.Status, which is "" if it is alone.
	Listening func(group *rungroup.Group, address, instance string) error
	// Serve starts the master's service in a group that lasts for the term, and ends
	// with that group's Serve. The term's file is not its to close.
	Serve func(*rungroup.Group, Term) error
	// Found, if set, is called before a lone master's file becomes the first copy
	// of a group's. It brings into the file whatever was kept beside it.
	Found func(*boltfile.File) error
}

// A Term is what a master serves with while it leads. A lone master has one term.
type Term struct {
	// File's Update returns once a majority has the change. If it cannot tell, the
	// term is over.
	File     *boltfile.File
	Listener net.Listener
	// Replicated says that other masters hold the file too, and nothing that is beside it.
	Replicated bool
	// ServerOptions keep a gRPC server from sending anything once it is deposed.
	ServerOptions []grpc.ServerOption
	// Confirm succeeds if this master still led a moment before it returns. It must
	// precede any effect outside the file and that server. It is nil for a master
	// that is alone.
	Confirm func(context.Context) error
	// Fail stops a master whose disk refuses a write beside the file, so that another
	// takes over. It too is nil for a master that is alone.
	Fail func(error)
}

// Start locks a master's directory, checks its file, and returns once it listens. One
// that is alone serves by then.
func Start(cfg Config) (*rungroup.Group, error) {
	group, start := rungroup.New(), startAlone
	if rpc.IsSeveral(cfg.Masters) {
		start = startMember
	}
	if err := start(group, cfg); err != nil {
		return nil, group.Abort(err)
	}
	return group, nil
}

func startAlone(group *rungroup.Group, cfg Config) error {
	if _, err := os.Stat(RaftDir(cfg.Path)); err == nil {
		return fmt.Errorf("%s belongs to one of several %ss, and may lack what the others hold; "+
			"list them all in cluster.json, or remove %s to go on alone from this copy",
			cfg.Path, cfg.Format.Owner, RaftDir(cfg.Path))
	}
	file, err := boltfile.Open(cfg.Path, cfg.Format)
	if err != nil {
		return err
	}
	group.Defer(file.Close)
	listener, err := cfg.listen(group, "", "")
	if err != nil {
		return err
	}
	return cfg.Serve(group, Term{File: file, Listener: listener})
}

// listen calls Listening. An empty address stands for the listener's own.
func (c Config) listen(group *rungroup.Group, address, instance string) (net.Listener, error) {
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, err
	}
	group.Defer(func() error {
		listener.Close() // in case no server came to own it
		return nil
	})
	if c.Listening != nil {
		err = c.Listening(group, cmp.Or(address, listener.Addr().String()), instance)
	}
	return listener, err
}

// RaftDir returns the directory that makes the file at path one of a group's copies.
func RaftDir(path string) string { return filepath.Join(filepath.Dir(path), "raft") }
