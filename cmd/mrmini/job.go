package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobcmd"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// An idKind is a kind of id that a command takes as its one argument.
type idKind[ID any] struct {
	kind              jobcmd.Kind
	argument, example string
	parse             func(string) (ID, error)
}

var (
	onJob     = idKind[id.Job]{jobcmd.Job, "ID", "job_1700000000000000_0001", id.ParseJob}
	onAttempt = idKind[id.Attempt]{
		jobcmd.Attempt, "ATTEMPT", "attempt_1700000000000000_0001_m_000000_0", id.ParseAttempt,
	}
)

func newJobCommand() *cobra.Command {
	const finalJSON = "print the final status as JSON"
	events := onJob.command("events", "Print a job's history: each attempt, loss and recovery", printEvents)
	events.Example += " --follow"
	events.Flags().Bool("follow", false, "go on until the job ends")

	replay := onAttempt.command("replay",
		"Run a map attempt again here, with the same input, files and environment", replayAttempt)
	replay.Example += " > records"
	replay.Long = replay.Short + `.

Its records go to standard output and its log to standard error. Nothing is
published, and the job does not change.`

	return newGroup("job", "List, follow, examine, kill and remove jobs",
		"  mrmini job list\n  mrmini job status "+onJob.example,
		newJobListCommand(),
		withJSON("print JSON, with every attempt",
			onJob.command("status", "Show how a job stands, why it waits or failed, and its counters", printStatus)),
		withJSON(finalJSON,
			onJob.command("wait", "Show a job's progress until it ends, and exit 0 if it succeeded", waitJob)),
		withJSON(finalJSON, onJob.command("kill", "End a job and its processes; --resume can still take up its finished work", killJob)),
		onJob.command("rm", "Take a job that has ended out of the history, with any work that it kept; its output stays", removeJob),
		withJSON("print a JSON array, or with --follow an object a line", events),
		onAttempt.command("logs", "Print the log of a running or ended attempt", printLog),
		replay)
}

// command returns a command that takes an id, or a unique suffix of one.
func (k idKind[ID]) command(verb, short string, run func(*cobra.Command, *jobcmd.Target, ID) error) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " " + k.argument,
		Short:   short,
		Example: "  mrmini job " + verb + " " + k.example,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := findTarget(cmd, false)
			if err != nil {
				return err
			}
			whole, err := target.ExpandSuffix(cmd.Context(), k.kind, args[0])
			if err != nil {
				return err
			}
			name, err := k.parse(whole)
			if err != nil {
				return usageError("%w", err)
			}
			return run(cmd, target, name)
		},
	}
}

var jobStates = []string{"running", "succeeded", "failed", "killed"}

func newJobListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the cluster's jobs, or with no cluster the embedded ones",
		Example: "  mrmini job list --json",
		Args:    cobra.NoArgs,
	}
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
		jobs, err := target.Jobs(cmd.Context(), wantsJSON(cmd))
		if err != nil {
			return err
		}
		jobs = slices.DeleteFunc(jobs, func(job *pb.JobStatus) bool {
			return filtered && !strings.EqualFold(job.State.String(), *state)
		})
		return printListing(cmd, render.JobsJSON(jobs), render.JobRows(jobs))
	}
	return withJSON("print JSON", cmd)
}

func printStatus(cmd *cobra.Command, target *jobcmd.Target, name id.Job) error {
	job, err := target.Status(cmd.Context(), name)
	if err != nil {
		return err
	}
	return printResult(cmd, job.JSON(), job.Summary()+job.Counters())
}

func waitJob(cmd *cobra.Command, target *jobcmd.Target, name id.Job) error {
	ended, err := target.Wait(cmd.Context(), name)
	return printJob(cmd, ended, wantsJSON(cmd), err)
}

func killJob(cmd *cobra.Command, target *jobcmd.Target, name id.Job) error {
	job, err := target.Kill(cmd.Context(), name)
	if err != nil {
		return err
	}
	return printResult(cmd, job.JSON(), fmt.Sprintln(name, job.Status.State))
}

func removeJob(cmd *cobra.Command, target *jobcmd.Target, name id.Job) error {
	if err := target.Remove(cmd.Context(), name); err != nil {
		return err
	}
	cmd.PrintErrf("Removed %s from the history.\n", name)
	return nil
}

func printEvents(cmd *cobra.Command, target *jobcmd.Target, name id.Job) error {
	follow, asJSON := cmd.Flag("follow").Value.String() == "true", wantsJSON(cmd)
	out, all := cmd.OutOrStdout(), []any{}
	var writeErr error
	err := target.Events(cmd.Context(), name, follow, func(event *pb.Event) {
		switch {
		case writeErr != nil:
		case !asJSON:
			_, writeErr = fmt.Fprintln(out, render.EventLine(event))
		case follow:
			writeErr = json.NewEncoder(out).Encode(render.EventJSON(event))
		default:
			all = append(all, render.EventJSON(event))
		}
	})
	if err == nil && asJSON && !follow {
		return printJSON(cmd, all)
	}
	return cmp.Or(err, writeErr)
}

func printLog(cmd *cobra.Command, target *jobcmd.Target, attempt id.Attempt) error {
	return target.CopyLog(cmd.Context(), cmd.OutOrStdout(), attempt)
}

func replayAttempt(cmd *cobra.Command, target *jobcmd.Target, attempt id.Attempt) error {
	if attempt.Task.Kind != id.Map {
		return usageError("only a map can be replayed, since a reduce's input goes with its job: "+
			"'mrmini job logs %s' shows its log", attempt)
	}
	return target.Replay(cmd.Context(), attempt, cmd.OutOrStdout())
}
