package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	victim          = "tracker-2"
	slotsPerTracker = 2 // for maps, by default
)

// A faultRig runs a job without a fault, and then with one half-way through.
type faultRig struct {
	*cluster
	clean contender
	half  time.Duration // of the latest clean run
}

func (r *faultRig) withoutFault() contender {
	c := r.clean
	c.run = func(output string) (sample, error) {
		s, err := r.clean.run(output)
		r.half = time.Duration(s.seconds / 2 * float64(time.Second))
		return s, err
	}
	return c
}

// withFault does the "mrmini cluster" actions to the victim. For each run it
// appends the seconds that the victim had spent on attempts that were discarded.
func (r *faultRig) withFault(name string, lostSeconds *[]float64, actions ...string) contender {
	return contender{name: name, remote: true, run: func(output string) (sample, error) {
		var struck time.Time
		faultErr := make(chan error)
		go func() {
			err := r.sleep(r.half)
			struck = time.Now()
			for _, action := range actions {
				_, actionErr := r.do("cluster", action, victim)
				err = errors.Join(err, actionErr)
			}
			faultErr <- err
		}()
		s, err := r.clean.run(output)
		if err := errors.Join(err, <-faultErr); err != nil {
			return s, err
		}
		var status jobStatus
		if err := json.Unmarshal(s.stdout, &status); err != nil {
			return s, err
		}
		*lostSeconds = append(*lostSeconds, status.discarded(struck).Seconds())
		return s, r.revive(victim)
	}}
}

// discarded leaves out the time after the fault, in which the victim did no work.
func (s jobStatus) discarded(fault time.Time) (total time.Duration) {
	for _, a := range s.Attempts {
		if a.Tracker == victim && a.State != "SUCCEEDED" {
			total += max(min(a.Ended.Sub(a.Started), fault.Sub(a.Started)), 0)
		}
	}
	return total
}

func restartedTracker(b *bench) error {
	const trackers, waves = 9, 60
	input, err := b.numberedLines(trackers * slotsPerTracker * b.scaled(waves))
	if err != nil {
		return err
	}
	return b.withCluster([]string{"--trackers", fmt.Sprint(trackers), "--datanodes", "0"}, func(c *cluster) error {
		r := &faultRig{cluster: c, clean: c.job("no fault", input, "--mapper", "sleep 0.5; cat", taskPerLine)}
		results, err := b.race(sameBytes, r.withoutFault(),
			r.withFault("killed and restarted", new([]float64), "kill", "restart"))
		if err == nil {
			b.figure("longer by", paired(results[1], results[0], percentMore), "%", atMost(5))
		}
		return err
	})
}

func lostTracker(b *bench) error {
	input, err := b.gibibytes(zipfText, 1)
	if err != nil {
		return err
	}
	return b.withCluster(nil, func(c *cluster) error {
		stored, err := c.store(input)
		if err != nil {
			return err
		}
		var lostIfKilled, lostIfFrozen []float64
		r := &faultRig{cluster: c, clean: c.job("no fault", stored, "wordcount")}
		results, err := b.race(sameBytes, r.withoutFault(),
			r.withFault("killed", &lostIfKilled, "kill"), r.withFault("frozen", &lostIfFrozen, "pause"))
		if err != nil {
			return err
		}
		report := func(name string, faulty series, lost []float64, limit target) {
			const slotsLeft = 2 * slotsPerTracker
			excess := make([]float64, len(lost))
			for i := range lost {
				excess[i] = faulty[i].seconds - results[0][i].seconds - lost[i]/slotsLeft
			}
			b.figure(name+": lost work for each slot left", median(lost)/slotsLeft, "s", target{})
			b.figure(name+": delay beyond the lost work", median(excess), "s", limit)
		}
		report("killed", results[1], lostIfKilled, atMost(1))
		report("frozen", results[2], lostIfFrozen, atMost(3))
		return nil
	})
}

func reactions(b *bench) error {
	return b.withCluster([]string{"--datanodes", "0"}, func(c *cluster) error {
		return errors.Join(
			c.repeat("a killed tracker's task starts elsewhere in", atMost(1),
				func() (float64, error) { return c.timeToMove("kill") }),
			c.repeat("a frozen tracker's task starts elsewhere in", atMost(3),
				func() (float64, error) { return c.timeToMove("pause") }),
			c.straggler(),
			c.repeat("a job whose mapper always fails ends in", atMost(5), c.timeToFail))
	})
}

// repeat prints the median of a time.
func (b *bench) repeat(what string, t target, measure func() (float64, error)) (err error) {
	seconds := make([]float64, b.runs)
	for i := range seconds {
		if seconds[i], err = measure(); err != nil {
			return err
		}
	}
	b.figure(what, median(seconds), "s", t)
	return nil
}

// timeToMove measures from a fault to the mark that the next mapper leaves.
func (c *cluster) timeToMove(action string) (float64, error) {
	input, err := c.numberedLines(1)
	if err != nil {
		return 0, err
	}
	marks, err := os.MkdirTemp(c.work, "marks-")
	if err != nil {
		return 0, err
	}
	awaitMappers := func(n int) error {
		return c.await("a mapper to start", func() (bool, error) {
			entries, err := os.ReadDir(marks)
			return len(entries) >= n, err
		})
	}
	submitted, err := c.do("run", "--detach", "--input", input, "--output", marks+"-output", "--reducers", "0",
		"--cmdenv", "MARKS="+marks, "--mapper", `touch "$MARKS/$mapred_task_id"; sleep 60`)
	if err != nil {
		return 0, err
	}
	job := strings.TrimSpace(string(submitted.stdout))
	var status jobStatus
	if err := errors.Join(awaitMappers(1), c.ask(&status, "job", "status", job)); err != nil {
		return 0, err
	}
	if len(status.Attempts) != 1 {
		return 0, fmt.Errorf("the task has %d attempts before any fault", len(status.Attempts))
	}
	tracker, struck := status.Attempts[0].Tracker, time.Now()
	if _, err := c.do("cluster", action, tracker); err != nil {
		return 0, err
	}
	err = awaitMappers(2)
	seconds := time.Since(struck).Seconds()
	_, killErr := c.do("job", "kill", job)
	return seconds, errors.Join(err, killErr, c.revive(tracker))
}

func (c *cluster) straggler() error {
	input, err := c.numberedLines(12)
	if err != nil {
		return err
	}
	// The last task's first attempt stalls, which is when a stall costs most.
	const stall = `[[ $mapred_task_id != *_m_000011_0 ]] || sleep 60; `
	results, err := c.race(sameBytes,
		c.job("12 tasks of 1 s", input, taskPerLine, "--mapper", "sleep 1; cat"),
		c.job("the same, and one attempt stalls for 60 s", input, taskPerLine, "--mapper", stall+"sleep 1; cat"))
	if err == nil {
		c.figure("the stall delays the job by", paired(results[1], results[0], difference), "s", atMost(10))
	}
	return err
}

func (c *cluster) timeToFail() (float64, error) {
	input, err := c.numberedLines(12)
	if err != nil {
		return 0, err
	}
	s, err := c.job("", input, taskPerLine, "--mapper", "exit 3").run(filepath.Join(c.work, "never"))
	var status jobStatus
	if json.Unmarshal(s.stdout, &status) != nil || status.State != "FAILED" {
		return 0, errors.Join(errors.New("the broken job did not end as FAILED"), err)
	}
	return s.seconds, nil
}
