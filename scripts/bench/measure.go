package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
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

// scriptLimit is far more than any script needs.
const scriptLimit = 30 * time.Minute

// agreement says in what way the outputs of a row must be the same.
type agreement int

const (
	sameLines agreement = iota // in any order
	sameBytes
	sameAsInput // the lines of the data, in any order
)

// A sample is one run of a script.
type sample struct {
	seconds float64
	peakMiB float64 // of its largest process
	printed string
}

// measure runs a row's contenders in turn, again and again, and prints their figures.
func (b *bench) measure(ctx context.Context, r row) error {
	contenders := slices.DeleteFunc(slices.Clone(r.contenders), func(c contender) bool {
		return c.peer != "" && !slices.Contains(b.peers, c.peer)
	})
	if packer := r.data.packer; installAdvice[packer] != "" && !slices.Contains(b.peers, packer) {
		fmt.Printf("  left out, since %s makes its data\n", packer)
		return nil
	}
	samples := make([][]sample, len(contenders))
	var want digest
	for range b.runs {
		for i, c := range contenders {
			in, err := b.generate(ctx, cmp.Or(c.data, r.data))
			if err != nil {
				return err
			}
			s, got, err := b.runOnce(ctx, c, in, r.agree)
			if err != nil {
				return err
			}
			if want == (digest{}) && r.agree == sameAsInput {
				if want, err = digestOf(in, r.agree); err != nil {
					return err
				}
			}
			if want = cmp.Or(want, got); got != want && !c.otherSize {
				return fmt.Errorf("the outputs differ: %s wrote %+v, and not %+v", c.name, got, want)
			}
			samples[i] = append(samples[i], s)
		}
	}
	for i, c := range contenders {
		b.report(c, samples[i], samples[0], i > 0)
	}
	return nil
}

// runOnce leaves nothing behind, so that no daemon and no writing back slows a
// later run. It stops its cluster also after an interrupt.
func (b *bench) runOnce(ctx context.Context, c contender, in string, agree agreement) (s sample, d digest, err error) {
	tmp, err := os.MkdirTemp(b.work, "run-")
	if err != nil {
		return s, d, err
	}
	defer os.RemoveAll(tmp)
	out := filepath.Join(tmp, "out")
	// The state directory holds the default cluster, which is thus not the user's own.
	env := []string{"in=" + in, "out=" + out, "tmp=" + tmp, "XDG_STATE_HOME=" + tmp, "MRMINI_CLUSTER="}
	if c.distant {
		var stop func()
		if env, stop, err = startStore(ctx, tmp, env); err != nil {
			return s, d, err
		}
		defer stop()
	}
	if c.cluster != "" {
		c.before = "mrmini cluster start " + c.cluster + "\n" + c.before
		defer func() {
			_, stopErr := bash(context.WithoutCancel(ctx), "mrmini cluster stop", env...)
			err = errors.Join(err, stopErr)
		}()
	}
	if _, err := bash(ctx, c.before, env...); err != nil {
		return s, d, err
	}
	if s, err = bash(ctx, c.timed, env...); err != nil {
		return s, d, err
	}
	after, err := bash(ctx, c.after, env...)
	if err != nil {
		return s, d, err
	}
	s.printed = after.printed
	d, err = digestOf(out, agree)
	return s, d, err
}

func bash(ctx context.Context, script string, env ...string) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, scriptLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return sample{}, fmt.Errorf("%s: %w\n%s", script, err, stderr.Bytes()[max(stderr.Len()-2000, 0):])
	}
	return sample{
		seconds: time.Since(start).Seconds(),
		peakMiB: float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024,
		printed: strings.TrimSpace(stdout.String()),
	}, nil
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
	for ; lines.Scan(); d.Lines++ {
		if agree == sameBytes {
			d.Hash *= 0x9e3779b97f4a7c15
		}
		d.Hash += xxhash.Sum64(lines.Bytes())
	}
	return lines.Err()
}

// report prints a contender's times, and how it stands to its target.
func (b *bench) report(c contender, own, first []sample, isRival bool) {
	var times, speeds []float64
	var peakMiB float64
	for i, s := range own {
		times, speeds = append(times, s.seconds), append(speeds, s.seconds/first[i].seconds)
		peakMiB = max(peakMiB, s.peakMiB)
	}
	fmt.Printf("  %-24s %7.2f s, from %.2f to %.2f", c.name, median(times), slices.Min(times), slices.Max(times))
	if c.cluster == "" { // Otherwise daemons do the work.
		fmt.Printf("; peak %.0f MiB", peakMiB)
	}
	if own[0].printed != "" {
		fmt.Printf("; %s", own[0].printed)
	}
	switch speed := median(speeds); {
	case c.limit > 0:
		b.judge(slices.Max(times) <= c.limit, "at most %g s", c.limit)
	case isRival:
		fmt.Printf("\n    against it: %.2f times the speed, or %.2f times the time", speed, 1/speed)
		if c.speed > 0 {
			b.judge(speed >= c.speed, "a speed of at least %.3g", c.speed)
		}
	}
	fmt.Println()
}

func (b *bench) judge(met bool, format string, target float64) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
		b.missed++
	}
	fmt.Printf("; %s (%s)", verdict, fmt.Sprintf(format, target))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
