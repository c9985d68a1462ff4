package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobcmd"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const exampleJob = "job_1700000000000000_0001"

func newJobCommand() *cobra.Command {
	return newGroup("job", "List, follow, examine, kill and remove jobs",
		"  mrmini job list\n  mrmini job status "+exampleJob,
		newJobListCommand(), newJobStatusCommand(), newJobWaitCommand(), newJobKillCommand(), newJobRemoveCommand(),
		newJobEventsCommand(), newJobLogsCommand(), newJobReplayCommand())
}

// An idKind says how to get an id from its whole text, and from a suffix.
type idKind[ID any] struct {
	parse func(string) (ID, error)
	find  func(*jobcmd.Target, context.Context, string) (ID, error)
}

var (
	jobID     = idKind[id.Job]{id.ParseJob, (*jobcmd.Target).FindJob}
	attemptID = idKind[id.Attempt]{id.ParseAttempt, (*jobcmd.Target).FindAttempt}
)

// takeID completes a command whose one argument is the id of a job or an attempt,
// or a unique suffix of it.
func takeID[ID any](cmd *cobra.Command, kind idKind[ID], run func(*jobcmd.Target, ID) error) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := kind.parse(args[0])
		isSuffix := jobcmd.IsSuffix(args[0])
		if err != nil && !isSuffix {
			return usageError("%w", err)
		}
		target, err := findTarget(cmd, false)
		if err == nil && isSuffix {
			name, err = kind.find(target, cmd.Context(), args[0])
		}
		if err != nil {
			return err
		}
		return run(target, name)
	}
	return cmd
}

var jobStates = []string{"running", "succeeded", "failed", "killed"}

func newJobListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the cluster's jobs, or with no cluster the embedded ones",
		Example: "  mrmini job list --json",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	local := cmd.Flags().Bool("local", false, "list the embedded jobs although there is a cluster")
	state := cmd.Flags().String("state", "", "list only the jobs that are `"+strings.Join(jobStates, "|")+"`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filtered := cmd.Flag("state").Changed
		if filtered && !slices.Contains(jobStates, strings.ToLower(*state)) {
			return usageError("--state %q is not one of %s", *state, strings.Join(jobStates, ", "))
		}
		target, err := findTarget(cmd, *local)
		if err != nil {
			return err
		}
		jobs, err := target.Jobs(cmd.Context(), *asJSON)
		jobs = slices.DeleteFunc(jobs, func(job *pb.JobStatus) bool {
			return filtered && !strings.EqualFold(job.State.String(), *state)
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, render.JobsJSON(jobs))
		}
		return printTable(cmd, render.JobRows(jobs))
	}
	return cmd
}

func newJobStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status ID",
		Short:   "Show how a job stands, why it waits or failed, and its counters",
		Example: "  mrmini job status " + exampleJob,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with every attempt")
	return takeID(cmd, jobID, func(target *jobcmd.Target, name id.Job) error {
		job, err := target.Status(cmd.Context(), name)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, job.JSON())
		}
		return errors.Join(job.WriteSummary(cmd.OutOrStdout()), job.WriteCounters(cmd.OutOrStdout()))
	})
}

func newJobWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "wait ID",
		Short:   "Show a job's progress until it ends, and exit 0 if it succeeded",
		Example: "  mrmini job wait " + exampleJob,
	}
	asJSON := cmd.Flags().Bool("json", false, "print the final status as JSON")
	return takeID(cmd, jobID, func(target *jobcmd.Target, name id.Job) error {
		ended, err := target.Wait(cmd.Context(), name)
		return printEnded(cmd, ended, *asJSON, err)
	})
}

func newJobKillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "kill ID",
		Short:   "End a job, its processes and its files",
		Example: "  mrmini job kill " + exampleJob,
	}
	asJSON := cmd.Flags().Bool("json", false, "print the final status as JSON")
	return takeID(cmd, jobID, func(target *jobcmd.Target, name id.Job) error {
		job, err := target.Kill(cmd.Context(), name)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, job.JSON())
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), name, job.Status.State)
		return err
	})
}

func newJobRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rm ID",
		Short:   "Take a job that has ended out of the history; its output stays",
		Example: "  mrmini job rm " + exampleJob,
	}
	return takeID(cmd, jobID, func(target *jobcmd.Target, name id.Job) error {
		if err := target.Remove(cmd.Context(), name); err != nil {
			return err
		}
		cmd.PrintErrf("Removed %s from the history.\n", name)
		return nil
	})
}
