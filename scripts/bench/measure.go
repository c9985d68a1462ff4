package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A sample is one run of a command.
type sample struct {
	seconds float64
	peakMiB float64
	stdout  []byte
}

// command runs a program away from the user's own cluster and state.
func (b *bench) command(argv ...string) (sample, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(b.ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "MRMINI_CLUSTER=",
		"XDG_STATE_HOME="+filepath.Join(b.work, "state"), "PEERS_CACHE="+filepath.Join(b.dir, "peers"))
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	start := time.Now()
	err := cmd.Run()
	s := sample{seconds: time.Since(start).Seconds(), stdout: stdout.Bytes()}
	if err != nil {
		return s, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, stderr.Bytes()[max(stderr.Len()-2000, 0):])
	}
	s.peakMiB = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	return s, nil
}

// A contender is one way to make an output directory.
type contender struct {
	name string
	run  func(output string) (sample, error)
	// remote means that daemons do the work, so the command's memory says nothing.
	remote bool
	// want, if set, is what it must write, whatever the others do.
	want digest
}

// job is an embedded "mrmini run".
func (b *bench) job(name, input string, args ...string) contender {
	return contender{name: name, run: func(output string) (sample, error) {
		run := []string{b.mrmini, "run", "--local", "--input", input, "--output", output}
		return b.command(slices.Concat(run, args)...)
	}}
}

// agreement says in what way outputs must be the same.
type agreement int

const (
	sameLines agreement = iota // in any order
	sameBytes
	unrelated // only the runs of each contender have the same bytes
)

// A series is the samples of one contender.
type series []sample

// race runs the contenders in turn, again and again, and prints their times.
func (b *bench) race(agree agreement, contenders ...contender) ([]series, error) {
	results, digests := make([]series, len(contenders)), make([]digest, len(contenders))
	for round := range b.runs {
		for i, c := range contenders {
			s, got, err := b.runOnce(c, agree)
			if err != nil {
				return nil, err
			}
			if round == 0 {
				digests[i] = got
			}
			reference := 0
			if agree == unrelated {
				reference = i
			}
			switch want := digests[reference]; {
			case c.want != digest{} && got != c.want:
				return nil, fmt.Errorf("%s wrote %+v, and not %+v", c.name, got, c.want)
			case c.want == digest{} && got != want:
				return nil, fmt.Errorf("the outputs differ: %s wrote %+v, and %s wrote %+v",
					c.name, got, contenders[reference].name, want)
			}
			results[i] = append(results[i], s)
		}
	}
	for i, c := range contenders {
		times := results[i].times()
		line := fmt.Sprintf("  %-46s %8.2f s, from %.2f to %.2f",
			c.name, median(times), slices.Min(times), slices.Max(times))
		if !c.remote {
			line += fmt.Sprintf("; peak %.0f MiB", results[i].peakMiB())
		}
		fmt.Println(line)
	}
	return results, nil
}

// runOnce removes the output at once, so that writing it back slows no later run.
func (b *bench) runOnce(c contender, agree agreement) (sample, digest, error) {
	output := filepath.Join(b.work, "output")
	defer os.RemoveAll(output)
	s, err := c.run(output)
	if err != nil {
		return s, digest{}, err
	}
	d, err := digestOf(output, agree)
	return s, d, err
}

type digest struct {
	Lines int64
	Hash  uint64
}

// digestOf sums up the part files of a directory, in name order.
func digestOf(dir string, agree agreement) (d digest, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err == nil && strings.HasPrefix(entry.Name(), "part-") {
			err = d.addFile(filepath.Join(dir, entry.Name()), agree)
		}
	}
	if err == nil && d.Lines == 0 {
		err = errors.New("the output is empty")
	}
	return d, err
}

func (d *digest) addFile(path string, agree agreement) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, mebibyte), longestRecord+1)
	for ; lines.Scan(); d.Lines++ {
		if agree != sameLines {
			d.Hash *= 0x9e3779b97f4a7c15
		}
		d.Hash += xxhash.Sum64(lines.Bytes())
	}
	return lines.Err()
}

func (s series) times() (seconds []float64) {
	for _, sample := range s {
		seconds = append(seconds, sample.seconds)
	}
	return seconds
}

func (s series) peakMiB() (peak float64) {
	for _, sample := range s {
		peak = max(peak, sample.peakMiB)
	}
	return peak
}

// paired returns the median of f over the times of each round.
func paired(a, b series, f func(a, b float64) float64) float64 {
	values := make([]float64, len(a))
	for i := range a {
		values[i] = f(a[i].seconds, b[i].seconds)
	}
	return median(values)
}

func ratio(a, b float64) float64       { return a / b }
func difference(a, b float64) float64  { return a - b }
func percentMore(a, b float64) float64 { return 100 * (a/b - 1) }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
