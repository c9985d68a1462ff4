// Package id makes and parses the names of jobs, tasks and attempts, in
// Hadoop's form. A name that parses is safe to use as a file name.
package id

import (
	"fmt"
	"strconv"
	"strings"
)

// A Job is named job_STAMP_0001.
type Job struct {
	Stamp  int64 // when the JobTracker that accepted it started, in microseconds
	Number int   // its place in that JobTracker's history
}

// Kind tells maps from reduces.
type Kind int

// The kinds of task. They can index an array.
const (
	Map Kind = iota
	Reduce
)

// A Task is named task_STAMP_0001_m_000000.
type Task struct {
	Job   Job
	Kind  Kind
	Index int
}

// An Attempt is named attempt_STAMP_0001_m_000000_0.
type Attempt struct {
	Task   Task
	Number int
}

func (k Kind) String() string { return [...]string{"map", "reduce"}[k] }

func (j Job) String() string { return fmt.Sprintf("job_%d_%04d", j.Stamp, j.Number) }

func (t Task) String() string {
	return fmt.Sprintf("task_%d_%04d_%.1s_%06d", t.Job.Stamp, t.Job.Number, t.Kind.String(), t.Index)
}

func (a Attempt) String() string {
	return "attempt" + strings.TrimPrefix(a.Task.String(), "task") + "_" + strconv.Itoa(a.Number)
}

// ParseJob accepts exactly what Job.String returns.
func ParseJob(name string) (Job, error) {
	return exactly(name, read(name).Task.Job, "a job id, which looks like job_1700000000000000_0001")
}

// ParseTask accepts exactly what Task.String returns.
func ParseTask(name string) (Task, error) {
	return exactly(name, read(name).Task, "a task id, which looks like task_1700000000000000_0001_m_000000")
}

// ParseAttempt accepts exactly what Attempt.String returns.
func ParseAttempt(name string) (Attempt, error) {
	return exactly(name, read(name), "an attempt id, which looks like attempt_1700000000000000_0001_m_000000_0")
}

// exactly returns what was read from a name, if that gives the name again.
func exactly[T fmt.Stringer](name string, id T, expected string) (none T, _ error) {
	if id.String() != name {
		return none, fmt.Errorf("%.80q is not %s", name, expected)
	}
	return id, nil
}

// read takes the fields that a name has. It ignores errors, since exactly notices them.
func read(name string) Attempt {
	var fields [6]string
	copy(fields[:], strings.Split(name, "_"))
	stamp, _ := strconv.ParseUint(fields[1], 10, 63)
	task := Task{Job: Job{int64(stamp), number(fields[2])}, Index: number(fields[4])}
	if fields[3] == "r" {
		task.Kind = Reduce
	}
	return Attempt{task, number(fields[5])}
}

func number(field string) int {
	n, _ := strconv.ParseUint(field, 10, 31)
	return int(n)
}
