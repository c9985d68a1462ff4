package main

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

const notJSON = "{not JSON"

// jsonLines is an input of good lines, with bad ones spread evenly among them.
type jsonLines struct {
	good, bad int64
	badLines  []string // used in turn
	gzipped   bool
}

// pythonSkipping measures an unchanged Python mapper, and then counts its work.
func pythonSkipping(good, bad int64, limit target) func(*bench) error {
	return func(b *bench) error {
		return b.skipInPython(jsonLines{good: b.scaled(good), bad: b.scaled(bad), badLines: []string{notJSON}}, limit)
	}
}

func statelessSkipping(b *bench) error {
	lines := jsonLines{good: b.scaled(1_000_000), bad: b.scaled(1000), badLines: []string{notJSON}, gzipped: true}
	return b.skipInPython(lines, atMost(15), "--stateless")
}

func goSkipping(b *bench) error {
	program, err := b.buildJob("field")
	if err != nil {
		return err
	}
	// The first gives an error, and the second a panic.
	lines := jsonLines{good: b.scaled(1_000_000), bad: b.scaled(1000), badLines: []string{notJSON, "{}"}}
	return b.timeSkipping(lines, []string{program}, nil, atMost(2))
}

func (b *bench) skipInPython(lines jsonLines, limit target, skipFlags ...string) error {
	// A version manager's wrapper script can take ten times as long to start.
	found, err := b.command("python3", "-c", "import shlex, sys; print(shlex.quote(sys.executable), end='')")
	if err != nil {
		return err
	}
	python := string(found.stdout)
	job := []string{"--mapper", python + " field.py", "--file", "scripts/bench/jobs/field.py"}
	if err := b.timeSkipping(lines, job, skipFlags, limit); err != nil {
		return err
	}
	return b.countSkipping(lines, python, skipFlags)
}

// timeSkipping runs a job on the good lines without and with skipping, and on all
// the lines. All three must give the same output.
func (b *bench) timeSkipping(lines jsonLines, job, skipFlags []string, limit target) error {
	clean, err := b.jsonInput(jsonLines{good: lines.good, gzipped: lines.gzipped})
	if err != nil {
		return err
	}
	dirty, err := b.jsonInput(lines)
	if err != nil {
		return err
	}
	skip := slices.Concat(lines.budgetFlag(), skipFlags, job)
	results, err := b.race(sameLines,
		b.job("clean", clean, job...),
		b.job("clean, skipping on", clean, skip...),
		b.job(fmt.Sprintf("%d bad records", lines.bad), dirty, skip...))
	if err != nil {
		return err
	}
	b.figure("skipping with no bad record, against clean", paired(results[1], results[0], ratio), "times", atMost(1.05))
	b.figure("time with bad records, against clean", paired(results[2], results[0], ratio), "times", limit)
	return nil
}

// countSkipping has a mapper count its starts and lines, in a run that is not timed.
func (b *bench) countSkipping(lines jsonLines, python string, skipFlags []string) error {
	dirty, err := b.jsonInput(lines)
	if err != nil {
		return err
	}
	counts, err := os.MkdirTemp(b.work, "counts-")
	if err != nil {
		return err
	}
	job := slices.Concat(lines.budgetFlag(), skipFlags, []string{
		"--mapper", python + ` counted_field.py "$COUNTS"`,
		"--file", "scripts/bench/jobs/counted_field.py",
		"--cmdenv", "COUNTS=" + counts,
	})
	_, output, err := b.runOnce(b.job("counted", dirty, job...), sameLines)
	if err != nil {
		return err
	}
	if output.Lines != lines.good {
		return fmt.Errorf("the counting mapper's job wrote %d lines, not %d", output.Lines, lines.good)
	}
	starts, linesRead, err := addCounts(counts)
	if err != nil {
		return err
	}
	var feedLimit target
	if slices.Contains(skipFlags, "--stateless") {
		feedLimit = atMost(4)
	}
	b.figure("all starts of the mapper, for each bad record", float64(starts)/float64(lines.bad), "starts", atMost(12))
	timesRead := float64(linesRead) / float64(lines.good+lines.bad)
	b.figure("lines that it read, against the input", timesRead, "times", feedLimit)
	return nil
}

// addCounts reads what counted_field.py has left in a directory.
func addCounts(dir string) (starts int, lines uint64, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, 0, err
	}
	for _, entry := range entries {
		count, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return 0, 0, err
		}
		if len(count) > 0 { // It is empty if the mapper was killed as it started.
			lines += binary.NativeEndian.Uint64(count)
		}
	}
	return len(entries), lines, nil
}

func (l jsonLines) budgetFlag() []string {
	return []string{"--skip-bad-records", strconv.FormatInt(l.bad, 10)}
}

// jsonInput returns a directory that holds the lines in one file.
func (b *bench) jsonInput(l jsonLines) (string, error) {
	return b.cached(fmt.Sprintf("json-%d-%d-%d-%t", l.good, l.bad, len(l.badLines), l.gzipped), func(dir string) error {
		if !l.gzipped {
			return writePart(dir, 0, func(w *bufio.Writer) { l.write(w) })
		}
		file, err := os.Create(filepath.Join(dir, "part-00000.gz"))
		if err != nil {
			return err
		}
		compressor := gzip.NewWriter(file)
		l.write(compressor)
		return errors.Join(compressor.Close(), file.Sync(), file.Close())
	})
}

// write leaves errors to w, which must keep them until it is flushed or closed.
func (l jsonLines) write(w io.Writer) {
	const format = `{"id": %d, "user": "user-%d", "path": "/items/%d", "status": 200, "seconds": 0.%03d}` + "\n"
	var written int64
	for i := range l.good {
		if written < l.bad && i >= (2*written+1)*l.good/(2*l.bad) {
			fmt.Fprintln(w, l.badLines[written%int64(len(l.badLines))])
			written++
		}
		fmt.Fprintf(w, format, i, i*7919%50_000, i%997, i%1000)
	}
}
