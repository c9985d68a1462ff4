package fscmd

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
)

const replicationPoll = 200 * time.Millisecond

// A checkup is the result of fsck.
type checkup struct {
	Healthy bool `json:"healthy"`
	hdfsmini.Health
	Hurt []hdfsmini.HurtBlock `json:"hurt"`
}

// check examines the files at or under what the arguments name.
func (c *call) check(ctx context.Context, args []string) (checkup, error) {
	sum := checkup{Hurt: []hdfsmini.HurtBlock{}}
	err := c.eachItem(ctx, args, func(i item) error {
		if i.isLocal() {
			return errNoBlocks(i)
		}
		health, hurt, err := c.Client.Check(ctx, i.path)
		sum.Files += health.Files
		sum.Bytes += health.Bytes
		sum.Blocks += health.Blocks
		sum.UnderReplicated += health.UnderReplicated
		sum.Corrupt += health.Corrupt
		sum.Missing += health.Missing
		sum.Hurt = append(sum.Hurt, hurt...)
		return err
	})
	sum.Healthy = sum.Health.Healthy()
	return sum, err
}

func errNoBlocks(i item) error { return fmt.Errorf("%s is not in the store, so it has no blocks", i) }

func (c *call) fsck(ctx context.Context) error {
	found, err := c.check(ctx, c.args)
	if err != nil {
		return err
	}
	if c.has("json") {
		err = c.PrintJSON(found)
	} else {
		for _, block := range found.Hurt {
			fmt.Fprintln(c.Stdout, describe(block))
		}
		_, err = fmt.Fprint(c.Stdout, healthText(found.Health))
	}
	if err == nil && !found.Healthy {
		return ErrNo
	}
	return err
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

// healthText is a line of totals.
func healthText(h hdfsmini.Health) string {
	verdict := "healthy"
	if !h.Healthy() {
		verdict = fmt.Sprintf("%d under-replicated, %d corrupt, %d missing", h.UnderReplicated, h.Corrupt, h.Missing)
	}
	return fmt.Sprintf("%s, %s, %s: %s\n",
		printable.Count(h.Files, "file"), config.FormatSize(h.Bytes), printable.Count(h.Blocks, "block"), verdict)
}

func (c *call) report(ctx context.Context) error {
	report, err := c.Client.Report(ctx)
	switch {
	case err != nil:
		return err
	case c.has("json"):
		return c.PrintJSON(report)
	case report.SafeMode != "":
		fmt.Fprintln(c.Stdout, report.SafeMode)
	}
	fmt.Fprintln(c.Stdout, healthText(report.Health))
	rows := [][]string{{"NAME", "HOST", "ADDRESS", "STATE", "REPLICAS", "USED", "FREE", "REASON"}}
	for _, d := range report.Datanodes {
		rows = append(rows, []string{
			d.Name, d.Host, d.Address, d.State,
			strconv.FormatInt(d.Replicas, 10), config.FormatSize(d.UsedBytes), config.FormatSize(d.FreeBytes), d.Reason,
		})
	}
	return c.PrintTable(rows)
}

// setrep passes over a local file in Hadoop's dialect, as Hadoop does.
func (c *call) setrep(ctx context.Context) error {
	replication, err := strconv.Atoi(c.args[0])
	switch {
	case c.hadoop && (err != nil || replication < 1):
		return usageErrorf("replication must be >= 1")
	case !c.hadoop && (replication < 1 || replication > config.MaxReplication):
		return usageErrorf("the number of replicas is %q; want from 1 to %d", c.args[0], config.MaxReplication)
	}
	var changed []string
	err = c.eachItem(ctx, c.args[1:], func(top item) error {
		if !top.isLocal() {
			if err := c.Client.SetReplication(ctx, top.path, replication); err != nil {
				return err
			}
			changed = append(changed, scheme+top.path)
		} else if !c.hadoop {
			return errNoBlocks(top)
		}
		if !c.hadoop {
			return nil
		}
		return c.walk(ctx, top, func(i item) {
			if !i.IsDir() {
				fmt.Fprintf(c.Stdout, "Replication %d set: %s\n", replication, i)
			}
		})
	})
	if c.has("wait") && len(changed) > 0 {
		return errors.Join(err, c.awaitReplicas(ctx, changed))
	}
	return err
}

// awaitReplicas has no deadline, since copying takes as long as the data needs.
func (c *call) awaitReplicas(ctx context.Context, args []string) error {
	for said := time.Now(); ; {
		found, err := c.check(ctx, args)
		switch {
		case err != nil || found.Healthy:
			return err
		case found.UnderReplicated == 0:
			return fmt.Errorf("%s; see `mrmini fs fsck`", describe(found.Hurt[0]))
		case time.Since(said) >= linePeriod:
			said = time.Now()
			fmt.Fprintf(c.Stderr, "waiting for %s; %s\n", printable.Count(len(found.Hurt), "block"), describe(found.Hurt[0]))
		}
		if err := sleep.For(ctx, replicationPoll); err != nil {
			return err
		}
	}
}
