// Package embedded runs a job without a cluster: the same JobTracker inside this process,
// and one TaskTracker, or else one on each of some hosts.
//
// Each output path has a state directory, which keeps what is needed to ask
// about its last few jobs and to resume the latest:
//
//	key.pem      the key of every connection
//	jobtracker/  the journal and the shipped files
//	local/       the tracker's directory, unless mapred.local.dir names others
//	daemons.log  their warnings, from the last time they ran
//	host-logs/   the logs that the last run on other hosts has referred to
//	settings     what the daemons ran with
//	jobs         the status of each job, so that a listing starts no daemons
//	unfinished   there while a job runs or keeps its work
//	address      where the JobTracker listens, while a run is on
//
// Whoever runs daemons on the directory holds a lock on it.
package embedded

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/statefile"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	keyFile        = "key.pem"
	settingsFile   = "settings"
	jobsFile       = "jobs"
	unfinishedFile = "unfinished"
	addressFile    = "address"
)

// A stateDir is the path of a state directory.
//
// Its small files are replaced in one step, but not synced. The journal is the
// truth, and one that a power cut has spoiled counts as absent.
type stateDir string

func root() string { return filepath.Join(cluster.StateDir(), "embedded") }

func dirOf(output []byte) stateDir {
	return stateDir(filepath.Join(root(), fmt.Sprintf("%.12x", sha256.Sum256(output))))
}

func allDirs() ([]stateDir, error) {
	entries, err := os.ReadDir(root())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []stateDir
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, stateDir(filepath.Join(root(), entry.Name())))
		}
	}
	return dirs, err
}

func (d stateDir) path(name string) string { return filepath.Join(string(d), name) }

func (d stateDir) access(jobTracker string) *pb.Access {
	return &pb.Access{KeyFile: []byte(d.path(keyFile)), Jobtracker: jobTracker}
}

func (d stateDir) write(name string, value any) error { return statefile.Write(d.path(name), value) }

// address returns where the JobTracker of a run listens, or "" if none is on.
func (d stateDir) address() string { return statefile.Read[string](d.path(addressFile)) }

// unfinished is the content of unfinishedFile.
type unfinished struct {
	// HasDoubts says that the last run's fingerprint cannot show that nothing has changed.
	HasDoubts bool
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (d stateDir) writeJobs(jobs []*pb.JobStatus) (err error) {
	encoded := make([][]byte, len(jobs))
	for i, job := range jobs {
		if encoded[i], err = proto.Marshal(job); err != nil {
			return err
		}
	}
	return d.write(jobsFile, encoded)
}

func (d stateDir) jobs() (jobs []*pb.JobStatus) {
	for _, data := range statefile.Read[[][]byte](d.path(jobsFile)) {
		if job := new(pb.JobStatus); proto.Unmarshal(data, job) == nil {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// settings returns what the daemons last ran with.
func (d stateDir) settings() config.Settings {
	encoded := statefile.Read[map[string][]byte](d.path(settingsFile))
	if settings, err := config.Check(encoded); err == nil && len(encoded) > 0 {
		return settings
	}
	return config.Settings{config.LocalDirs.Name: d.path("local")}
}

// settingsFor returns the daemons' settings for a run. In each local directory
// that the user names the run gets its own, since a tracker removes the files
// of jobs that it does not know.
func (d stateDir) settingsFor(job config.Settings) (config.Settings, error) {
	dirs := []string{d.path("local")}
	if named := config.LocalDirs.Get(job); len(named) > 0 {
		dirs = nil
		for _, dir := range named {
			own, err := filepath.Abs(filepath.Join(dir, d.localName()))
			if err != nil {
				return nil, err
			}
			dirs = append(dirs, own)
		}
	}
	for _, dir := range dirs {
		if strings.Contains(dir, ",") {
			return nil, fmt.Errorf(
				"%s has a comma in its path, so it cannot hold map output: name another with -D %s=DIR",
				dir, config.LocalDirs.Name)
		}
	}
	// Opening a journal reads all of it, so a long history would slow every start.
	settings := job.Over(config.Settings{config.HistoryJobs.Name: "10"})
	settings[config.LocalDirs.Name] = strings.Join(dirs, ",")
	return settings, nil
}

func (d stateDir) localName() string { return "mrmini-" + filepath.Base(string(d)) }
