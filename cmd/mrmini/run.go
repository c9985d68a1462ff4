package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobcmd"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/examples"
	"github.com/mrmini/mrmini/internal/config"
)

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [" + strings.Join(examples.Names(), "|") + "|./GO-JOB] --input PATH... --output DIR",
		Short: "Run a built-in job, a compiled Go job, or commands as mapper and reducer",
		Long:  "Run a built-in job, a compiled Go job, or commands as mapper and reducer. Commands are bash with pipefail.",
		Example: `  mrmini run wordcount --input README.md --output out
  mrmini run --mapper 'python3 map.py' --reducer 'uniq -c' --input 'logs/*.gz' --output counts`,
		RunE: func(cmd *cobra.Command, args []string) error {
			job, err := flags.job(cmd, args)
			if err != nil {
				return err
			}
			command := commandWithout(cmd, cmp.Or(job.Builtin, job.Binary),
				"input", furtherInput, "inputs-from", "null", "output", "overwrite", "if-changed", "resume")
			flags.adjust = func(target *jobcmd.Target) { target.Rerun.Bare = command }
			return runJob(cmd, job, flags.runOptions)
		},
	}
	addSettingsFlag(cmd)
	flags.table().declare(cmd)
	return cmd
}

// runOptions say how to run a job, as against what the job is.
type runOptions struct {
	local, detach, json, dryRun bool
	hosts, ssh                  string
	slurm                       bool
	piped                       bool // the job needs Target.RunPiped
	// adjust, if set, changes how the target reports.
	adjust func(*jobcmd.Target)
}

// runJob runs a job and reports on it. Its errors have package client's classes.
func runJob(cmd *cobra.Command, job jobspec.Job, options runOptions) error {
	hosts, err := options.findHosts(cmd)
	if err != nil {
		return err
	}
	target, err := findTarget(cmd, options.local || hosts != nil)
	if err != nil {
		return err
	}
	target.Hosts, target.Detach = hosts, options.detach
	if options.slurm && !options.piped && isRequeued() && !config.Resume.IsSet(job.Settings) {
		job.Settings[config.Resume.Name] = "true"
	}
	target.Quiet, target.Rerun.Words = config.Quiet.Get(job.Settings), os.Args
	if options.adjust != nil {
		options.adjust(target)
	}
	var result *render.Job
	switch {
	case options.dryRun && (options.piped || options.json):
		return usageError("--dry-run prints a plan as text, and reads no pipe: leave out --json, and name files")
	case options.dryRun:
		err = target.DryRun(cmd.Context(), job, cmd.OutOrStdout())
	case options.piped:
		result, err = target.RunPiped(cmd.Context(), job, cmd.InOrStdin(), cmd.OutOrStdout())
		if errors.Is(err, syscall.EPIPE) {
			return &exitError{code: exitClosedPipe}
		}
	case options.detach && target.Cluster == nil:
		return usageError("a job can be detached only on a cluster, since an embedded one ends with this process: " +
			"'mrmini cluster start' starts one")
	default:
		if result, err = target.Run(cmd.Context(), job); err == nil && options.detach && !options.json {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), result.Status.Id)
		}
	}
	switch {
	case !errors.Is(err, jobcmd.ErrUpToDate):
		return printJob(cmd, result, options.json, err)
	case options.json:
		return printJSON(cmd, map[string]any{"state": "SUCCEEDED", "up_to_date": true})
	}
	return nil
}

// printJob prints the JSON of a job, also of one that failed, and passes on err.
func printJob(cmd *cobra.Command, job *render.Job, asJSON bool, err error) error {
	if job != nil && asJSON {
		return errors.Join(err, printJSON(cmd, job.JSON()))
	}
	return err
}

// findTarget returns the cluster that is named or started. If there is none, or
// local is set, the target is embedded.
func findTarget(cmd *cobra.Command, local bool) (*jobcmd.Target, error) {
	target := &jobcmd.Target{Log: cmd.ErrOrStderr()}
	if local {
		return target, nil
	}
	dir, named := findCluster(cmd)
	found, err := cluster.Load(dir)
	switch {
	case !named && (errors.Is(err, cluster.ErrNotFound) || err == nil && !found.Started()):
		return target, nil
	case err != nil:
		return nil, err
	}
	target.Cluster, target.Flags = found, clusterFlags(cmd, found)
	return target, nil
}

// clusterFlags returns what another command needs to find the same cluster.
func clusterFlags(cmd *cobra.Command, found *cluster.Cluster) []string {
	if cmd.Flag("cluster").Changed {
		return []string{"--cluster", found.Dir}
	}
	return nil
}
