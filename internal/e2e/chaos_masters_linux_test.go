package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/mrmini/mrmini/internal/base/boltfile"
)

// groupFaults strike three JobTrackers as a group, or their standbys.
func groupFaults() []fault {
	return []fault{
		{name: "restore the journal", replaces: true, inflict: (*chaos).backUpLeader},
		{name: "damage a standby's log", replaces: true, mayStay: true, inflict: (*chaos).damageLog},
		{name: "make a standby's copy differ", replaces: true, mayStay: true, inflict: (*chaos).alterCopy},
		{name: "pause both standbys", inflict: (*chaos).pauseStandbys},
	}
}

// backUpLeader is backUpJournal for three. The copy founds a new group, as a backup does.
func (c *chaos) backUpLeader(s strike) func() {
	leader := c.victim("jobtracker")
	c.kill(leader.Name)
	journal := filepath.Join(leader.Dirs[0], "journal.db")
	backup := c.read(journal)
	return func() {
		c.leader("jobtracker")
		for _, other := range c.standbys(leader) {
			c.kill(other.Name)
		}
		if c.isStaging(s) {
			for _, dir := range c.dirsOf("jobtracker") {
				check(c.t, os.RemoveAll(dir))
			}
			c.write(journal, backup)
			c.seen["(journal restored)"]++
		}
		c.run("cluster", "start")
	}
}

func (c *chaos) damageLog(strike) func() {
	return c.spoilStandby("log.db is damaged", func(dir string) error {
		return os.Truncate(filepath.Join(dir, "raft", "log.db"), 12<<10)
	})
}

// alterCopy adds a sound record that the other two lack.
func (c *chaos) alterCopy(strike) func() {
	return c.spoilStandby("differs from the other masters'", func(dir string) error {
		file, err := boltfile.OpenAsItIs(filepath.Join(dir, "journal.db"), boltfile.Format{Owner: "JobTracker", Version: 2})
		if err != nil {
			return err
		}
		defer file.Close()
		return file.Update(func(tx *boltfile.Tx) error {
			return boltfile.Put(tx.Bucket([]byte("meta")), []byte("stray"), &emptypb.Empty{})
		})
	})
}

// spoilStandby harms a standby's directory, for which it must stop with the reason. The
// cure is the one that it names.
func (c *chaos) spoilStandby(reason string, harm func(dir string) error) func() {
	standby := c.standbys(c.victim("jobtracker"))[0]
	c.kill(standby.Name)
	check(c.t, errors.Join(harm(standby.Dirs[0]), os.Truncate(standby.Log, 0)))
	c.try("cluster", "restart", standby.Name)
	waitUntil(c.t, "the standby stops, and says: "+reason, func() bool {
		return strings.Contains(c.read(standby.Log), reason) && !c.daemon(standby.Name).Running
	})
	check(c.t, os.RemoveAll(standby.Dirs[0]))
	return c.healOnce("jobtracker", func() { c.restart(standby.Name) })
}

func (c *chaos) pauseStandbys(strike) func() {
	standbys := c.standbys(c.victim("jobtracker"))
	for _, standby := range standbys {
		c.pause(standby.Name)
	}
	waitUntil(c.t, "the status says so", func() bool { return strings.Contains(c.run("cluster", "status"), "no majority") })
	return func() {
		for _, standby := range standbys {
			c.resume(standby.Name)
		}
	}
}
