package script

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// environment returns the variables of a task's commands, of which the last of
// a name wins: the worker's own, the submitter's, the job's settings, facts about
// the task, and the job's own variables.
func environment(t *engine.Task, tempDir, sideDir string) ([]string, error) {
	inherited := withSubmittersShell(withoutShellSetup(os.Environ()), t.Job.Spec.ShellEnv)
	env := variables{list: inherited}
	if !t.Job.Spec.Program.GetScript().HadoopLines {
		// The shell then finds a shipped script by its bare name.
		env.list = append(env.list, "PATH="+env.get("PATH")+":.")
	}
	if config.HadoopTasks.Get(t.Settings) {
		env.setHadoopDefaults(t)
		if err := env.provideHadoop(t); err != nil {
			return nil, err
		}
	}
	settings, _ := t.Settings.Environment() // Submit has told of those that do not fit.
	env.list = append(env.list, settings...)
	env.setTaskFacts(t)
	env.set(sideDir, "mapred.work.output.dir", "mapreduce.task.output.dir")
	env.set(tempDir, "TMPDIR")
	own := env.expandTaskVariables(t)
	for _, variable := range t.Job.Spec.Env {
		own = append(own, string(variable))
	}
	for _, variable := range own {
		if !config.IsVariable(variable) {
			name, _, _ := strings.Cut(variable, "=")
			return nil, &engine.UserError{
				Err: fmt.Errorf("the variable %s cannot be set: it holds a NUL, or is over the limit of 128 KiB",
					printable.Short(name, 80)),
				Hint: "ship the value as a file",
			}
		}
	}
	return append(env.list, own...), nil
}

// expandTaskVariables returns the variables of mapreduce.map.env and its like. As
// in Hadoop, $NAME in a value stands for a variable that the task has without them.
func (v *variables) expandTaskVariables(t *engine.Task) []string {
	items := t.Settings.ReduceVariables()
	if t.Attempt.Task.Kind == id.Map {
		items = t.Settings.MapVariables()
	}
	var pairs []string
	for _, item := range items {
		if name, value, ok := strings.Cut(item, "="); ok && name != "" { // Submit has told of any other.
			pairs = append(pairs, name+"="+os.Expand(value, v.get))
		}
	}
	return pairs
}

func (v *variables) get(name string) string {
	for _, variable := range slices.Backward(v.list) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// fileVariables returns the variables that name a mapper's input.
func fileVariables(file *input.File) []string {
	var env variables
	env.set(file.Name, "map.input.file", "mapreduce.map.input.file")
	env.set(strconv.FormatInt(file.Range.Offset, 10), "map.input.start", "mapreduce.map.input.start")
	env.set(strconv.FormatInt(file.Range.Length, 10), "map.input.length", "mapreduce.map.input.length")
	return env.list
}

type variables struct{ list []string }

func (v *variables) setTaskFacts(t *engine.Task) {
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
	inputs := bytes.Join(spec.Inputs, []byte(","))
	v.setIfItFits(string(inputs), "mapred.input.dir", "mapreduce.input.fileinputformat.inputdir")
}

// set gives a value to the variable of each of Hadoop's keys.
func (v *variables) set(value string, keys ...string) {
	for _, key := range keys {
		v.list = append(v.list, config.VariableName(key)+"="+value)
	}
}

func (v *variables) setIfItFits(value string, keys ...string) {
	for _, key := range keys {
		if config.IsVariable(config.VariableName(key) + "=" + value) {
			v.set(value, key)
		}
	}
}
