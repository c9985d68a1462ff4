package main

import (
	"bufio"
	"errors"
	"fmt"
	"path/filepath"
)

const sortBufferMiB = 256 // the default io.sort.mb

var workerMemory = atMost(sortBufferMiB + 100)

func embedded(w workload, d dataset, againstDuckDB, againstGo target) func(*bench) error {
	rivals := map[string]target{duckDB: againstDuckDB, goPeer: againstGo, coreutils: {}, hadoop: {}, spark: {}}
	return gibibyteAgainst(w, d, rivals)
}

// general is for data of a shape that the main rows do not have.
func general(w workload, d dataset) func(*bench) error {
	rivals := map[string]target{duckDB: atLeast(1)}
	if w == sortLines {
		rivals[coreutils] = atLeast(1)
	}
	return gibibyteAgainst(w, d, rivals)
}

func gibibyteAgainst(w workload, d dataset, rivals map[string]target) func(*bench) error {
	return func(b *bench) error {
		input, err := b.gibibytes(d, 1)
		if err != nil {
			return err
		}
		ours, err := b.against(b.job("mrmini", input, w.job), w, input, rivals)
		if err == nil {
			b.figure("peak memory", ours.peakMiB(), "MiB", workerMemory)
		}
		return err
	}
}

func onCluster(w workload, d dataset, againstDuckDB target) func(*bench) error {
	return func(b *bench) error {
		input, err := b.gibibytes(d, 1)
		if err != nil {
			return err
		}
		return b.withCluster(nil, func(c *cluster) error {
			stored, err := c.store(input)
			if err == nil {
				_, err = b.against(c.job("mrmini", stored, w.job), w, input, map[string]target{duckDB: againstDuckDB})
			}
			return err
		})
	}
}

func coldStart(b *bench) error {
	input, err := b.sized(zipfText, mebibyte, 1)
	if err != nil {
		return err
	}
	targets := map[string]target{hadoop: atLeast(10), duckDB: {}, coreutils: {}, spark: {}}
	_, err = b.against(b.job("mrmini", input, "wordcount"), wordCount, input, targets)
	return err
}

func catJob(b *bench) error {
	input, err := b.gibibytes(teraRecords, 1)
	if err != nil {
		return err
	}
	targets := map[string]target{coreutils: atLeast(1)}
	_, err = b.against(b.job("mrmini", input, "--mapper", "cat", "--reducer", "cat"), sortRecords, input, targets)
	return err
}

func smallFiles(b *bench) error {
	const fileSize = 10 << 10
	files := b.scaled(10_000)
	many, err := b.sized(zipfText, files*fileSize, files)
	if err != nil {
		return err
	}
	one, err := b.cached(filepath.Base(many)+"-joined", func(dir string) (err error) {
		writeErr := writePart(dir, 0, func(w *bufio.Writer) { err = copyFiles(w, many) })
		return errors.Join(err, writeErr)
	})
	if err != nil {
		return err
	}
	results, err := b.race(sameLines,
		b.job(fmt.Sprint(files, " files of 10 KiB"), many, "wordcount"), b.job("one file", one, "wordcount"))
	if err == nil {
		b.figure("time against one file", paired(results[0], results[1], ratio), "times", atMost(2))
	}
	return err
}

// taskPerLine makes a map of each line of the input.
const taskPerLine = "-Dmrmini.input.format=n-line"

// numberedLines returns a directory with one file of n lines.
func (b *bench) numberedLines(n int64) (string, error) {
	return b.cached(fmt.Sprint("lines-", n), func(dir string) error {
		return writePart(dir, 0, func(w *bufio.Writer) {
			for i := range n {
				fmt.Fprintln(w, i)
			}
		})
	})
}

func tinyTasks(b *bench) error {
	tasks := b.scaled(1000)
	input, err := b.numberedLines(tasks)
	if err != nil {
		return err
	}
	ours := b.job("mrmini", input, "--mapper", "cat", taskPerLine)
	if ours.want, err = digestOf(input, sameLines); err != nil {
		return err
	}
	rivals := map[string]target{gnuParallel: atLeast(0.5), xargs: {}}
	runs, err := b.against(ours, workload{peerName: "echo"}, input, rivals)
	if err == nil {
		b.figure("tasks", float64(tasks)/median(runs.times()), "a second", atLeast(100))
	}
	return err
}

func tenfold(w workload, d dataset) func(*bench) error {
	return func(b *bench) error {
		large, err := b.gibibytes(d, 10)
		if err != nil {
			return err
		}
		small, err := b.gibibytes(d, 1)
		if err != nil {
			return err
		}
		results, err := b.race(unrelated, b.job("ten times the data", large, w.job), b.job("the data", small, w.job))
		if err == nil {
			b.figure("time for ten times the data", paired(results[0], results[1], ratio), "times", atMost(12))
			b.figure("peak memory", results[0].peakMiB(), "MiB", workerMemory)
		}
		return err
	}
}

func oneKey(b *bench) error {
	input, err := b.gibibytes(teraRecords, 2)
	if err != nil {
		return err
	}
	program, err := b.buildJob("onekey")
	if err != nil {
		return err
	}
	// Values come in input order, so the output is what a map-only job copies.
	results, err := b.race(sameBytes,
		b.job("one key", input, program), b.job("a copy with no shuffle", input, "--mapper", "cat", "--reducers", "0"))
	if err == nil {
		b.figure("peak memory", results[0].peakMiB(), "MiB", workerMemory)
	}
	return err
}

func (b *bench) buildJob(name string) (string, error) {
	program := filepath.Join(b.work, name)
	_, err := b.command("go", "build", "-o", program, "./scripts/bench/jobs/"+name)
	return program, err
}
