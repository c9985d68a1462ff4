package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/internal/base/printable"
)

const (
	exitFailed = 1 // the job or the operation failed
	exitUsage  = 2 // the command line is wrong
	// exitClosedPipe is what a shell reports for a program whose reader has gone.
	exitClosedPipe = 128 + int(syscall.SIGPIPE)
)

// An exitError decides the exit code. With a nil err nothing is printed, for a
// command that has already said what is wrong.
type exitError struct {
	code  int
	err   error
	usage bool // point to --help
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprint("exit code ", e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// usageError is fmt.Errorf for a wrong command line.
func usageError(format string, args ...any) error {
	return &exitError{code: exitUsage, err: fmt.Errorf(format, args...), usage: true}
}

// execute runs a command line, reports its error, and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	// Until the command begins, an error is cobra's own, about flags or arguments.
	exit := &exitError{code: exitUsage, usage: true}
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()) // Cobra would check these later.
		if err == nil {
			exit = &exitError{code: exitFailed}
		}
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	exit.err = err
	if own, ok := errors.AsType[*exitError](err); ok {
		exit = own
	}
	if exit.err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "mrmini:", printable.Lines(err.Error()))
	}
	if exit.usage {
		fmt.Fprintf(cmd.ErrOrStderr(), "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	return exit.code
}
