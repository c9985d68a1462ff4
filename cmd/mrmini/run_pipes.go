package main

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobcmd"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/pipes"
	"github.com/mrmini/mrmini/internal/config"
)

// exitClosedPipe is what a shell reports for a program whose reader has gone.
const exitClosedPipe = 128 + int(syscall.SIGPIPE)

// checkPipes refuses what cannot go with a job's pipes.
func (f *runFlags) checkPipes(job client.Job) error {
	readers := slices.DeleteFunc(append([]string{f.inputs.list}, job.Inputs...), func(path string) bool {
		return !pipes.IsStdin(path)
	})
	prints := job.Output == pipes.Standard
	switch {
	case !jobcmd.UsesPipes(job):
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

// runPiped runs a job that has files to remove however it ends. So the signals by
// which a closed terminal or reader would end the process are caught.
func runPiped(cmd *cobra.Command, target *jobcmd.Target, job client.Job, asJSON bool) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A write then fails with EPIPE.
	ctx := cmd.Context()
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		hangUp, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
		ctx = hangUp
	}
	ended, err := target.RunPiped(ctx, job, cmd.InOrStdin(), cmd.OutOrStdout())
	if errors.Is(err, syscall.EPIPE) {
		return &exitError{code: exitClosedPipe}
	}
	return printEnded(cmd, ended, asJSON, err)
}
