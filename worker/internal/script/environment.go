package script

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mrmini/mrmini/internal/attempt"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/id"
	"github.com/mrmini/mrmini/internal/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Linux refuses to start a program that has a longer variable, or whose
// variables and arguments together are over a quarter of its stack limit.
const (
	longestVariable = 128<<10 - 1
	settingsRoom    = 512 << 10
)

// environment returns the variables of a task's commands, of which the last of
// a name wins: the worker's own, the job's settings, facts about the task, and
// the job's own variables.
func environment(t *attempt.Task, tempDir, sideDir string) ([]string, error) {
	env := variables{list: os.Environ(), room: settingsRoom}
	if !t.Job.Spec.Program.GetScript().HadoopLines {
		// The shell then finds a shipped script by its bare name.
		env.list = append(env.list, "PATH="+os.Getenv("PATH")+":.")
	}
	for _, key := range slices.Sorted(maps.Keys(t.Settings)) {
		keys := []string{key}
		if known := config.Lookup(key); known != nil {
			keys = append(keys, known.Aliases...)
		}
		if !env.setIfItFits(t.Settings[key], keys...) {
			t.Warn(fmt.Sprintf("the setting %s is not in the commands' environment: it is too large or holds a NUL; ship it as a file", printable.Short(key, 80)))
		}
	}
	env.describe(t)
	env.set(sideDir, "mapred.work.output.dir", "mapreduce.task.output.dir")
	env.set(tempDir, "TMPDIR")
	for _, pair := range t.Job.Spec.Env {
		if !isVariable(string(pair)) {
			name, _, _ := bytes.Cut(pair, []byte("="))
			return nil, &attempt.UserError{
				Err:  fmt.Errorf("the variable %s cannot be set: it holds a NUL, or is over the limit of 128 KiB", printable.Short(name, 80)),
				Hint: "ship the value as a file",
			}
		}
		env.list = append(env.list, string(pair))
	}
	return env.list, nil
}

// fileVariables returns the variables that name a mapper's input.
func fileVariables(file *pb.FileRange) []string {
	var env variables
	env.set(string(file.Path), "map.input.file", "mapreduce.map.input.file")
	env.set(strconv.FormatInt(file.Offset, 10), "map.input.start", "mapreduce.map.input.start")
	env.set(strconv.FormatInt(file.Length, 10), "map.input.length", "mapreduce.map.input.length")
	return env.list
}

type variables struct {
	list []string
	room int // the bytes that setIfItFits may still add
}

func (v *variables) describe(t *attempt.Task) {
	task, spec := t.Attempt.Task, t.Job.Spec
	v.set(task.Job.String(), "mapred.job.id", "mapreduce.job.id")
	v.set(task.String(), "mapred.tip.id", "mapreduce.task.id")
	v.set(t.Attempt.String(), "mapred.task.id", "mapreduce.task.attempt.id")
	v.set(strconv.FormatBool(task.Kind == id.Map), "mapred.task.is.map", "mapreduce.task.ismap")
	v.set(strconv.Itoa(task.Index), "mapred.task.partition", "mapreduce.task.partition")
	v.set(strconv.Itoa(int(t.Job.Maps)), "mapred.map.tasks", "mapreduce.job.maps")
	v.set(strconv.Itoa(int(t.Job.Reduces)), "mapred.reduce.tasks", "mapreduce.job.reduces")
	v.set(string(spec.Output), "mapred.output.dir", "mapreduce.output.fileoutputformat.outputdir")
	v.setIfItFits(spec.Name, "mapred.job.name", "mapreduce.job.name")
	v.setIfItFits(string(bytes.Join(spec.Inputs, []byte(","))), "mapred.input.dir", "mapreduce.input.fileinputformat.inputdir")
}

// set gives a value to the variable of each of Hadoop's keys.
func (v *variables) set(value string, keys ...string) {
	for _, key := range keys {
		v.list = append(v.list, variableName(key)+"="+value)
	}
}

func (v *variables) setIfItFits(value string, keys ...string) bool {
	const pointerAndEnd = 9
	size := 0
	for _, key := range keys {
		pair := variableName(key) + "=" + value
		if size += len(pair) + pointerAndEnd; size > v.room || !isVariable(pair) {
			return false
		}
	}
	v.room -= size
	v.set(value, keys...)
	return true
}

func isVariable(pair string) bool {
	return len(pair) <= longestVariable && !strings.Contains(pair, "\x00")
}

func variableName(key string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, key)
}
