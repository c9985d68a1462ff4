package script

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/taskenv"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// variables are part or all of a command's environment.
type variables map[string]string

// environment returns the variables of all the task's commands. newDir makes a directory
// that lasts as long as they are used.
func (t *task) environment(tempDir string, newDir func() (string, error)) (variables, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	spec := t.engine.Job.Spec
	env := variables(taskenv.Inherited(os.Environ(), spec))
	// `bash -c` runs ~/.bashrc if it takes itself for the first shell of an ssh
	// session. This says that there is one above it. (--norc would not be inherited.)
	env["SHLVL"], env["PWD"] = "1", workDir
	if !t.hadoopLines {
		env["PATH"] += ":." // The shell then finds a shipped script by its bare name.
	}
	if t.hadoopTasks {
		if err := env.provideHadoop(t.engine, newDir); err != nil {
			return nil, err
		}
	}
	taskenv.Apply(env, t.settingVariables...)
	env.setTaskFacts(t.engine)
	env.setShippedFiles(workDir, spec.Files)
	env.set(t.sideDir, "mapred.work.output.dir", "mapreduce.task.output.dir")
	env["TMPDIR"] = tempDir
	for name, value := range taskenv.Own(env, t.taskVariables[t.engine.Attempt.Task.Kind], spec) {
		if env[name] = value; !config.IsVariable(name + "=" + value) {
			return nil, &engine.UserError{
				Err: fmt.Errorf("the variable %s cannot be set: it holds a NUL, or is over the limit of 128 KiB",
					printable.Short(name, 80)),
				Hint: "ship the value as a file",
			}
		}
	}
	return env, nil
}

// fileVariables returns the variables that name a mapper's input.
func fileVariables(file *input.File) variables {
	env := variables{}
	env.set(file.Name, "map.input.file", "mapreduce.map.input.file")
	env.set(strconv.FormatInt(file.Range.Offset, 10), "map.input.start", "mapreduce.map.input.start")
	env.set(strconv.FormatInt(file.Range.Length, 10), "map.input.length", "mapreduce.map.input.length")
	return env
}

func (v variables) setTaskFacts(t *engine.Task) {
	task, spec := t.Attempt.Task, t.Job.Spec
	v.set(task.Job.String(), "mapred.job.id", "mapreduce.job.id")
	v.set(task.String(), "mapred.tip.id", "mapreduce.task.id")
	v.set(t.Attempt.String(), "mapred.task.id", "mapreduce.task.attempt.id")
	v.set(strconv.FormatBool(task.Kind == id.Map), "mapred.task.is.map", "mapreduce.task.ismap")
	v.set(strconv.Itoa(task.Index), "mapred.task.partition", "mapreduce.task.partition")
	v.set(strconv.Itoa(int(t.Job.Maps)), "mapred.map.tasks", "mapreduce.job.maps")
	v.set(strconv.Itoa(int(t.Job.Reduces)), "mapred.reduce.tasks", "mapreduce.job.reduces")
	v.set(string(spec.Output), "mapred.output.dir", "mapreduce.output.fileoutputformat.outputdir")
	v.set(strconv.Itoa(t.Slot), "MRMINI_SLOT")
	v.set(spec.Name, "mapred.job.name", "mapreduce.job.name")
	inputs := bytes.Join(spec.Inputs, []byte(","))
	v.set(string(inputs), "mapred.input.dir", "mapreduce.input.fileinputformat.inputdir")
}

// setShippedFiles lists the task's own copies, also where Hadoop lists their sources,
// which a tracker does not know. As there, an empty list is not set.
func (v variables) setShippedFiles(workDir string, files []*pb.ShippedFile) {
	v.set(workDir, "job.local.dir", "mapreduce.job.local.dir")
	paths, sources := map[string][]string{}, map[string][]string{}
	for _, file := range files {
		kind, path := "Archives", filepath.Join(workDir, string(file.Name))
		if file.Packing == pb.ShippedFile_PLAIN {
			kind = "Files"
		}
		paths[kind], sources[kind] = append(paths[kind], path), append(sources[kind], path+"#"+string(file.Name))
	}
	for kind := range paths {
		lower := strings.ToLower(kind)
		v.set(strings.Join(sources[kind], ","), "mapred.cache."+lower, "mapreduce.job.cache."+lower)
		v.set(strings.Join(paths[kind], ","), "mapred.cache.local"+kind, "mapreduce.job.cache.local."+lower)
	}
}

// provideHadoop sets keys that Hadoop always has, and that scripts read. It also puts this
// binary on the PATH as hadoop and hdfs, and tells it where the store is, since a tracker's
// host need have no cluster directory in the usual place.
func (v variables) provideHadoop(t *engine.Task, newDir func() (string, error)) error {
	v.set(strings.Join(t.ScratchDirs, ","), "mapred.local.dir", "mapreduce.cluster.local.dir")
	v.set(cmp.Or(t.Access.GetJobtracker(), "local"), "mapred.job.tracker", "mapreduce.jobtracker.address")
	v.set("10", "io.sort.factor", "mapreduce.task.io.sort.factor")
	v.set("org.apache.hadoop.mapred.TextInputFormat", "mapred.input.format.class")
	v.set("org.apache.hadoop.mapred.TextOutputFormat", "mapred.output.format.class")
	v.set("org.apache.hadoop.io.Text",
		"mapreduce.map.output.key.class", "mapreduce.map.output.value.class",
		"mapreduce.job.output.key.class", "mapreduce.job.output.value.class")

	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this binary, to offer it as hadoop: %w", err)
	}
	home, err := newDir()
	if err != nil {
		return err
	}
	bin := filepath.Join(home, "bin")
	if err := os.Mkdir(bin, 0o700); err != nil {
		return err
	}
	v.set(home, "HADOOP_HOME")
	v.set(bin+":"+v["PATH"], "PATH")
	v.set(t.Access.GetNamenode(), config.TaskNameNodeVariable)
	v.set(string(t.Access.GetKeyFile()), config.TaskKeyFileVariable)
	return cmp.Or(os.Symlink(self, filepath.Join(bin, "hadoop")), os.Symlink(self, filepath.Join(bin, "hdfs")))
}

// set gives a value to the variable of each of Hadoop's keys, unless it cannot hold it.
func (v variables) set(value string, keys ...string) {
	for _, key := range keys {
		if name := config.VariableName(key); config.IsVariable(name + "=" + value) {
			v[name] = value
		}
	}
}

func (v variables) list() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(v)) {
		pairs = append(pairs, name+"="+v[name])
	}
	return pairs
}
