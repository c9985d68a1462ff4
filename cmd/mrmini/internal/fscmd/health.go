package fscmd

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
)

const replicationPoll = 200 * time.Millisecond

// A Checkup is the result of fsck.
type Checkup struct {
	Healthy bool `json:"healthy"`
	hdfsmini.Health
	Hurt []hdfsmini.HurtBlock `json:"hurt"`
}

// Check examines the files at or under what the arguments name.
func (s *Shell) Check(ctx context.Context, args []string) (Checkup, error) {
	c := Checkup{Hurt: []hdfsmini.HurtBlock{}}
	err := s.eachItem(ctx, args, func(i item) error {
		if i.isLocal() {
			return errNoBlocks(i)
		}
		health, hurt, err := s.Client.Check(ctx, i.path)
		c.Files += health.Files
		c.Bytes += health.Bytes
		c.Blocks += health.Blocks
		c.UnderReplicated += health.UnderReplicated
		c.Corrupt += health.Corrupt
		c.Missing += health.Missing
		c.Hurt = append(c.Hurt, hurt...)
		return err
	})
	c.Healthy = c.Health.Healthy()
	return c, err
}

func errNoBlocks(i item) error {
	return fmt.Errorf("%s is not in the store, so it has no blocks", i.shown())
}

// Text names each hurt block, and ends with the totals.
func (c Checkup) Text() string {
	var text strings.Builder
	for _, b := range c.Hurt {
		fmt.Fprintln(&text, describe(b))
	}
	return text.String() + HealthText(c.Health)
}

func describe(b hdfsmini.HurtBlock) string {
	replicas := []string{"none"}
	for i, r := range b.Replicas {
		state := "good"
		if r.Corrupt {
			state = "corrupt"
		} else if r.State != hdfsmini.Live {
			state = r.State
		}
		replicas = append(replicas[:i], r.Datanode+" "+state)
	}
	return fmt.Sprintf("%s: block %d (%s) is %s; %d replicas wanted, has %s",
		printable.Line(b.Path), b.Index, b.ID, strings.ReplaceAll(b.Harm, "_", "-"),
		b.Wanted, strings.Join(replicas, ", "))
}

// HealthText is a line of totals.
func HealthText(h hdfsmini.Health) string {
	verdict := "healthy"
	if !h.Healthy() {
		verdict = fmt.Sprintf("%d under-replicated, %d corrupt, %d missing", h.UnderReplicated, h.Corrupt, h.Missing)
	}
	return fmt.Sprintf("%s, %s, %s: %s\n",
		printable.Count(h.Files, "file"), config.FormatSize(h.Bytes), printable.Count(h.Blocks, "block"), verdict)
}

// DatanodeRows is a table of datanodes, with its heading.
func DatanodeRows(datanodes []hdfsmini.Datanode) [][]string {
	rows := [][]string{{"NAME", "HOST", "ADDRESS", "STATE", "REPLICAS", "USED", "FREE", "REASON"}}
	for _, d := range datanodes {
		rows = append(rows, []string{
			d.Name, d.Host, d.Address, d.State,
			strconv.FormatInt(d.Replicas, 10), config.FormatSize(d.UsedBytes), config.FormatSize(d.FreeBytes), d.Reason,
		})
	}
	return rows
}

// SetReplication changes the files at or under what the arguments name, and may
// wait until they have that many replicas.
func (s *Shell) SetReplication(ctx context.Context, args []string, replication int, wait bool) error {
	err := s.eachItem(ctx, args, func(i item) error {
		if i.isLocal() {
			return errNoBlocks(i)
		}
		return s.Client.SetReplication(ctx, i.path, replication)
	})
	if err != nil || !wait {
		return err
	}
	// There is no deadline, since copying takes as long as the data needs.
	for said := time.Now(); ; {
		c, err := s.Check(ctx, args)
		if err != nil || c.Healthy {
			return err
		}
		if c.UnderReplicated == 0 {
			return fmt.Errorf("%s; see `mrmini fs fsck`", describe(c.Hurt[0]))
		}
		if time.Since(said) >= linePeriod {
			said = time.Now()
			fmt.Fprintf(s.Stderr, "waiting for %s; %s\n", printable.Count(len(c.Hurt), "block"), describe(c.Hurt[0]))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(replicationPoll):
		}
	}
}
