// Package hadoop translates the command line of Hadoop Streaming into a job, and
// tells of that job in Hadoop's words.
package hadoop

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Request is what a command line asks for.
type Request struct {
	Job      jobspec.Job
	Warnings []string

	Cluster             string // empty for the default
	Local, Detach, JSON bool
	Help                bool // and nothing else is set
}

// Translate reads a command line, and the -conf files that it names. Its errors
// match client.ErrNotFound for a missing file and client.ErrInvalid for a bad
// setting. The others are about the command line itself.
func Translate(args []string) (*Request, error) { return new(translation).translate(args) }

// A translation is a Request that is being made.
type translation struct {
	Request
	given      options
	fileSystem string // of bare paths, as the user named it; empty for the local one
	home       string // where a relative path in the store starts; empty for the root
}

func (t *translation) translate(args []string) (*Request, error) {
	given, err := parseOptions(args)
	if err != nil {
		return nil, err
	}
	if given.has("help") {
		return &Request{Help: true}, nil
	}
	t.given, t.Request = given, Request{
		Cluster: given.last("cluster"),
		Local:   given.has("local"),
		Detach:  given.has("background"),
		JSON:    given.has("json"),
		Job:     jobspec.Job{Script: &pb.Script{HadoopLines: true}, Settings: config.Settings{}},
	}
	for _, step := range []func() error{t.readSettings, t.readPaths, t.readFiles, t.readCommands, t.readEnvironment} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return &t.Request, nil
}

func (t *translation) readEnvironment() error {
	for _, pair := range t.given["cmdenv"] {
		if strings.IndexByte(pair, '=') < 1 {
			return fmt.Errorf("-cmdenv %q: write NAME=value", pair)
		}
		t.Job.Env = append(t.Job.Env, pair)
	}
	return nil
}

// ExitCode returns the exit code of streaming for an error from running a job.
func ExitCode(err error) int {
	switch {
	case errors.Is(err, client.ErrJobFailed):
		return 1
	case errors.Is(err, client.ErrNotFound):
		return 2
	case errors.Is(err, client.ErrInvalid):
		return 3
	case errors.Is(err, client.ErrOutputExists):
		return 4
	case errors.Is(err, client.ErrInterrupted):
		return 6
	}
	return 5
}
