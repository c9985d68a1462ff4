package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var threeMasterFlags = []string{"--masters", "3"}

// threeMasters runs two clusters side by side, so that the runs can be paired. The one
// that waits is frozen, or the other would pay for its heartbeats.
func threeMasters(b *bench) error {
	input, err := b.gibibytes(zipfText, 1)
	if err != nil {
		return err
	}
	return b.withCluster(nil, func(one *cluster) error {
		return b.withCluster(threeMasterFlags, func(three *cluster) error {
			stored, err := one.store(input)
			if err != nil {
				return err
			}
			if _, err := three.store(input); err != nil {
				return err
			}
			alone := one.job("one master", stored, "wordcount")
			results, err := b.race(sameBytes,
				three.frozenDuring(alone), three.job("three masters", stored, "wordcount"))
			if err == nil {
				b.figure("longer by", paired(results[1], results[0], percentMore), "%", atMost(10))
			}
			return err
		})
	})
}

// frozenDuring returns a contender that runs while the cluster's daemons are paused.
func (c *cluster) frozenDuring(other contender) contender {
	run := other.run
	other.run = func(output string) (sample, error) {
		daemons, err := c.daemons()
		if err != nil {
			return sample{}, err
		}
		for _, d := range daemons {
			if _, err := c.do("cluster", "pause", d.Name); err != nil {
				return sample{}, err
			}
		}
		s, err := run(output)
		if err == nil {
			_, err = c.do("cluster", "start") // which resumes them
		}
		return s, err
	}
	return other
}

// failover times from just before the fault to the end of a command that needs the
// master: a job of one line, or the put of one line.
func failover(b *bench) error {
	line := filepath.Join(b.work, "line")
	if err := os.WriteFile(line, []byte("one line\n"), 0o600); err != nil {
		return err
	}
	return b.withCluster(threeMasterFlags, func(c *cluster) error {
		for _, kind := range []string{"jobtracker", "namenode"} {
			for _, fault := range []struct {
				action string
				limit  target
			}{{"kill", atMost(3)}, {"pause", atMost(5)}} {
				var seconds []float64
				for round := range b.runs {
					name := fmt.Sprint(kind, "-", fault.action, "-", round)
					command := []string{"fs", "put", line, "/" + name}
					if kind == "jobtracker" {
						command = []string{"run", "wordcount", "--input", line, "--output", filepath.Join(b.work, name)}
					}
					outage, err := c.timeOutage(fault.action, kind, command)
					if err != nil {
						return err
					}
					seconds = append(seconds, outage.Seconds())
				}
				what := strings.Join([]string{fault.action, "the leading", kind}, " ")
				b.figure(what+": median", median(seconds), "s", target{})
				b.figure(what+": longest", slices.Max(seconds), "s", fault.limit)
			}
		}
		return nil
	})
}

func (c *cluster) timeOutage(action, kind string, command []string) (time.Duration, error) {
	began := time.Now()
	if _, err := c.do("cluster", action, kind); err != nil {
		return 0, err
	}
	if _, err := c.do(command...); err != nil {
		return 0, err
	}
	outage := time.Since(began)
	_, err := c.do("cluster", "start") // which brings the master back
	return outage, err
}
