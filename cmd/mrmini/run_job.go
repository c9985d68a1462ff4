package main

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/pipes"
	"github.com/mrmini/mrmini/examples"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// job returns the job that a command line asks for.
func (f *runFlags) job(cmd *cobra.Command, args []string) (job jobspec.Job, err error) {
	f.onlyOrders = len(args) == 0 && (cmd.Flag("sort-by").Changed || cmd.Flag("group-by").Changed)
	job.Inputs, args = f.takePaths(args)
	if err := f.setProgram(&job, args); err != nil {
		return job, err
	}
	return f.completeJob(cmd, f.table(), job)
}

// completeJob adds the flags of a table to a job that has its program and its --input.
func (f *runFlags) completeJob(cmd *cobra.Command, table flagTable, job jobspec.Job) (_ jobspec.Job, err error) {
	job.Name, job.Output, job.Env = f.name, f.output, f.env
	for _, path := range f.files {
		job.Files = append(job.Files, jobspec.ParseFile(path, false))
	}
	for _, path := range f.archives {
		job.Files = append(job.Files, jobspec.ParseFile(path, true))
	}
	if job.LiteralInputs, err = f.readList(cmd.InOrStdin()); err != nil {
		return job, err
	}
	if len(job.Inputs)+len(job.LiteralInputs) == 0 || slices.Contains(job.Inputs, "") || f.output == "" {
		return job, usageError("a job needs --input PATH and --output DIR")
	}
	if job.Script == nil && len(f.env) > 0 {
		return job, usageError("--cmdenv is for commands; a Go job reads its parameters from -D key=value")
	}
	for _, pair := range f.env {
		if strings.Index(pair, "=") < 1 {
			return job, usageError("--cmdenv %q is not NAME=value", pair)
		}
	}
	if job.Settings, err = table.settings(cmd); err != nil {
		return job, err
	}
	if cmd.Flag("skip-bad-records").Changed {
		on := strconv.Itoa(min(1, config.SkipBudget.Get(job.Settings)))
		job.Settings[config.SkipMapRecords.Name], job.Settings[config.SkipReduceGroups.Name] = on, on
	}
	if err := input.CheckSettings(job.Settings); err != nil {
		return job, usageError("%w", err)
	}
	f.piped = job.Output == pipes.Standard || slices.ContainsFunc(job.Inputs, pipes.IsPipe)
	if err := f.checkPipes(job); err != nil {
		return job, err
	}
	return job, job.ShipNamedFiles()
}

func (f *runFlags) isScript() bool { return f.mapper+f.combiner+f.reducer != "" || f.onlyOrders }

func (f *runFlags) setProgram(job *jobspec.Job, args []string) error {
	const oneInput = "a path follows another or has its own --input, and a command needs quotes"
	choices := strings.Join(examples.Names(), ", ") + ", the path of a compiled Go job, or --mapper CMD"
	switch scripted := f.isScript(); {
	case scripted && len(args) > 0:
		return usageError("unexpected %q: a job is either a program or --mapper and --reducer; %s", args[0], oneInput)
	case scripted:
		job.Script = &pb.Script{
			Mapper:   jobspec.ShellCommand(f.mapper),
			Combiner: jobspec.ShellCommand(f.combiner),
			Reducer:  jobspec.ShellCommand(f.reducer),
		}
	case len(args) == 0:
		return usageError("name the job: %s", choices)
	case len(args) > 1:
		return usageError("unexpected %q: %s", args[1], oneInput)
	case slices.Contains(examples.Names(), args[0]):
		job.Builtin = args[0]
	default:
		if _, err := os.Stat(args[0]); err != nil && !strings.Contains(args[0], "/") {
			return usageError("there is no job %q: give %s", args[0], choices)
		}
		job.Binary = args[0]
	}
	return nil
}

// checkPipes refuses what cannot go with a job's pipes.
func (f *runFlags) checkPipes(job jobspec.Job) error {
	readers := slices.DeleteFunc(append([]string{f.inputList}, job.Inputs...), func(path string) bool {
		return !pipes.IsStdin(path)
	})
	prints := job.Output == pipes.Standard
	switch {
	case !f.piped:
		return nil
	case len(readers) > 1:
		return usageError("standard input is named twice, and can be read only once")
	case f.detach || config.Resume.Get(job.Settings):
		return usageError("a job with a pipe ends with this command, so it cannot be detached or resumed; use files")
	case prints && f.json:
		return usageError("--json and --output - would both write to standard output")
	case prints && config.Overwrites(job.Settings):
		return usageError("--output - keeps no output, so there is none for --overwrite or --if-changed")
	case prints && config.PartitionOutput.IsSet(job.Settings):
		return usageError("--partition-output makes directories, which --output - cannot print")
	}
	return nil
}
