package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/proc"
)

// manyFiles measures the NameNode as its namespace grows. A file is one block with
// three replicas.
func manyFiles(b *bench) error {
	return b.withDatanodes(func(c *cluster) error {
		namenode, err := c.runningDaemon("namenode")
		if err != nil {
			return err
		}
		keyFile := filepath.Join(c.path, "cluster.key")
		client, err := hdfsmini.Dial(hdfsmini.Config{NameNode: namenode.Address, KeyFile: keyFile})
		if err != nil {
			return err
		}
		defer client.Close()

		var stored int64
		for _, files := range []int64{0, b.scaled(10_000), b.scaled(100_000)} {
			began := time.Now()
			if err := b.writeTinyFiles(client, stored, files); err != nil {
				return err
			}
			b.figure(fmt.Sprintf("%d files: writing the new ones", files), time.Since(began).Seconds(), "s", target{})
			stored = files
			if err := c.measureNameNodeRestart(client, files); err != nil {
				return err
			}
		}
		return nil
	})
}

// writeTinyFiles writes the files with the numbers from first up to end.
func (b *bench) writeTinyFiles(client *hdfsmini.Client, first, end int64) error {
	const writers, filesPerDir = 16, 1000
	group, ctx := errgroup.WithContext(b.ctx)
	group.SetLimit(writers)
	for i := first; i < end && ctx.Err() == nil; i++ {
		dir := fmt.Sprintf("/%04d", i/filesPerDir)
		if i%filesPerDir == 0 {
			if err := client.MkdirAll(ctx, dir); err != nil {
				return errors.Join(err, group.Wait())
			}
		}
		group.Go(func() error {
			file, err := client.Create(ctx, fmt.Sprintf("%s/part-%07d", dir, i))
			if err != nil {
				return err
			}
			fmt.Fprintln(file, i) // Close reports a failure.
			return file.Close()
		})
	}
	return group.Wait()
}

func (c *cluster) measureNameNodeRestart(client *hdfsmini.Client, files int64) error {
	if _, err := c.do("cluster", "kill", "namenode"); err != nil {
		return err
	}
	began := time.Now()
	if _, err := c.do("cluster", "restart", "namenode"); err != nil {
		return err
	}
	err := c.await(fmt.Sprint(files, " healthy files"), func() (bool, error) {
		report, err := client.Report(c.ctx)
		if err != nil {
			return false, err
		}
		return report.SafeMode == "" && report.Healthy() && report.Files == files, nil
	})
	if err != nil {
		return err
	}
	c.figure(fmt.Sprintf("%d files: restart to full health", files), time.Since(began).Seconds(), "s", target{})

	namenode, err := c.process("namenode")
	if err != nil {
		return err
	}
	residentMiB := float64(namenode.ResidentBytes) / mebibyte
	c.figure(fmt.Sprintf("%d files: memory of the NameNode", files), residentMiB, "MiB", target{})
	return nil
}

// process describes a running daemon.
func (c *cluster) process(name string) (proc.Info, error) {
	d, err := c.runningDaemon(name)
	if err != nil {
		return proc.Info{}, err
	}
	return proc.Read(d.PID)
}
