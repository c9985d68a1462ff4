package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// withDatanodes starts a cluster of three datanodes for f. It runs no jobs, so one
// tracker will do.
func (b *bench) withDatanodes(f func(*cluster) error) error {
	return b.withCluster([]string{"--trackers", "1"}, f)
}

// randomFile returns a file of so many random bytes.
func (b *bench) randomFile(size int64) (string, error) {
	dir, err := b.cached(fmt.Sprint("random-", size), func(dir string) error {
		return writePart(dir, 0, func(w *bufio.Writer) {
			_, _ = io.CopyN(w, rand.NewChaCha8([32]byte{}), size) // Flush tells
		})
	})
	return filepath.Join(dir, "part-00000"), err
}

// shell runs a script in which "$0" is mrmini, pointed at the cluster.
func (c *cluster) shell(script string, args ...string) (sample, error) {
	argv := []string{"env", "MRMINI_CLUSTER=" + c.path, "sh", "-c", script, c.mrmini}
	return c.command(append(argv, args...)...)
}

// checkStored compares a file in hdfsmini with a local one.
func (c *cluster) checkStored(path, local string) error {
	_, err := c.shell(`"$0" fs cat "$1" | cmp - "$2"`, path, local)
	return err
}

func dfsThroughput(b *bench) error {
	size := b.scaled(gibibyte)
	source, err := b.randomFile(size)
	if err != nil {
		return err
	}
	copied := filepath.Join(b.work, "copy")
	defer os.Remove(copied)
	return b.withDatanodes(func(c *cluster) error {
		for _, step := range []struct{ name, script string }{
			{"cp", `cp --reflink=never "$1" "$2"`},
			{"cp, then sync", `cp --reflink=never "$1" "$2" && sync "$2"`},
			{"fs put, 1 replica", `"$0" fs put -f -D dfs.replication=1 "$1" /big`},
			{"fs put, 3 replicas", `"$0" fs put -f "$1" /big`},
			{"cat", `cat "$1" >/dev/null`},
			{"fs cat", `"$0" fs cat /big >/dev/null`},
		} {
			var runs series
			for range b.runs {
				run, err := c.shell(step.script, source, copied)
				if err != nil {
					return err
				}
				runs = append(runs, run)
			}
			seconds := median(runs.times())
			b.figure(step.name, seconds, fmt.Sprintf("s, %.0f MiB/s", float64(size)/mebibyte/seconds), target{})
		}
		return c.checkStored("/big", source)
	})
}

// frozenDatanode reads at once after the freeze, before the NameNode knows of it.
func frozenDatanode(b *bench) error {
	const read = `"$0" fs cat /blocks >/dev/null`
	source, err := b.randomFile(b.scaled(50) * mebibyte)
	if err != nil {
		return err
	}
	return b.withDatanodes(func(c *cluster) error {
		if _, err := c.do("fs", "put", "-D", "dfs.block.size=1MiB", source, "/blocks"); err != nil {
			return err
		}
		sound, err := c.shell(read)
		if err != nil {
			return err
		}
		if _, err := c.do("cluster", "pause", "datanode-1"); err != nil {
			return err
		}
		frozen, err := c.shell(read)
		if err := errors.Join(err, c.checkStored("/blocks", source)); err != nil {
			return err
		}
		b.figure("all datanodes sound", sound.seconds, "s", target{})
		b.figure("one frozen", frozen.seconds, "s", target{})
		return nil
	})
}
