package fscmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// A Command is one of Hadoop's shell, with its messages.
type Command struct {
	Name     string
	Synopsis string // what follows the name
	// Flags are separated by spaces. One that takes a value ends in "=".
	Flags       string
	Least, Most int // arguments; a Most of 0 is any number
	run         func(*call, context.Context) error
}

// A call is one use of a Command.
type call struct {
	*Shell
	name  string
	flags map[string]string
	args  []string
}

func (c *call) has(flag string) bool {
	_, given := c.flags[flag]
	return given
}

// note tells of something that the store cannot do, and that does not stop the command.
func (c *call) note(text string) { fmt.Fprintf(c.Stderr, "%s: note: %s\n", c.name, text) }

// A UsageError is about the command line itself.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// errUnmet is the answer no of test, which prints nothing.
var errUnmet = errors.New("the condition is not met")

// A pathFault is an error in Hadoop's form.
type pathFault struct{ path, what string }

func (f pathFault) Error() string        { return fmt.Sprintf("`%s': %s", f.path, f.what) }
func (f pathFault) Is(target error) bool { return target == fs.ErrNotExist && f.what == noSuchFile }

const (
	noSuchFile   = "No such file or directory"
	fileExists   = "File exists"
	isDirectory  = "Is a directory"
	notDirectory = "Is not a directory"
)

const (
	putSynopsis = "[-f] [-p] [-l] [-d] [-t <thread count>] [-q <thread pool queue size>] <localsrc> ... <dst>"
	getSynopsis = "[-f] [-p] [-crc] [-ignoreCrc] [-t <thread count>] [-q <thread pool queue size>] <src> ... <localdst>"
)

var commands = []Command{
	{"cat", "[-ignoreCrc] <src> ...", "ignoreCrc", 1, 0, (*call).cat},
	{"checksum", "[-v] <src> ...", "v", 1, 0, (*call).checksum},
	{"chgrp", "[-R] GROUP PATH...", "R", 2, 0, (*call).changePermissions},
	{"chmod", "[-R] <MODE[,MODE]... | OCTALMODE> PATH...", "R", 2, 0, (*call).changePermissions},
	{"chown", "[-R] [OWNER][:[GROUP]] PATH...", "R", 2, 0, (*call).changePermissions},
	{"copyFromLocal", putSynopsis, "f p l d t= q=", 1, 0, (*call).put},
	{"copyToLocal", getSynopsis, "f p crc ignoreCrc t= q=", 1, 0, (*call).get},
	{"count", "[-q] [-h] [-v] [-u] [-x] <path> ...", "q h v u x", 1, 0, (*call).count},
	{"cp", "[-f] [-p] [-d] [-t <thread count>] <src> ... <dst>", "f p d t= q=", 2, 0, (*call).cp},
	{"df", "[-h] [<path> ...]", "h", 0, 0, (*call).df},
	{"du", "[-s] [-h] [-v] [-x] <path> ...", "s h v x", 0, 0, (*call).du},
	{"expunge", "[-immediate] [-fs <path>]", "immediate fs=", 0, 0, func(*call, context.Context) error { return nil }},
	{"find", "<path> ... <expression> ...", "", 1, 0, (*call).find},
	{"get", getSynopsis, "f p crc ignoreCrc t= q=", 1, 0, (*call).get},
	{"getmerge", "[-nl] [-skip-empty-file] <src> <localdst>", "nl skip-empty-file", 2, 0, (*call).getmerge},
	{"head", "<file>", "", 1, 1, (*call).head},
	{"ls", "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [-u] [<path> ...]", "C d h q R t S r u", 0, 0, (*call).ls},
	{"mkdir", "[-p] <path> ...", "p", 1, 0, (*call).mkdir},
	{"moveFromLocal", "[-f] [-p] [-l] [-d] <localsrc> ... <dst>", "f p l d", 1, 0, (*call).put},
	{"mv", "<src> ... <dst>", "", 2, 0, (*call).mv},
	{"put", putSynopsis, "f p l d t= q=", 1, 0, (*call).put},
	{"rm", "[-f] [-r|-R] [-skipTrash] [-safely] <src> ...", "f r R skipTrash safely", 1, 0, (*call).rm},
	{"rmdir", "[--ignore-fail-on-non-empty] <dir> ...", "-ignore-fail-on-non-empty", 1, 0, (*call).rmdir},
	{"setrep", "[-R] [-w] <rep> <path> ...", "R w", 2, 0, (*call).setrep},
	{"stat", "[format] <path> ...", "", 1, 0, (*call).stat},
	{"tail", "[-f] [-s <sleep interval>] <file>", "f s=", 1, 1, (*call).tail},
	{"test", "-[defswrz] <path>", "d e f s w r z", 1, 1, (*call).test},
	{"text", "[-ignoreCrc] <src> ...", "ignoreCrc", 1, 0, (*call).cat},
	{"touch", "[-a] [-m] [-t TIMESTAMP (yyyyMMdd:HHmmss) ] [-c] <path> ...", "a m t= c", 1, 0, (*call).touch},
	{"touchz", "<path> ...", "", 1, 0, (*call).touch},
}

// deprecated gives the command that stands for an old one, as Hadoop advises it.
var deprecated = map[string]string{"lsr": "ls -R", "dus": "du -s", "rmr": "-rm -r"}

// lacking gives the reason why a command of Hadoop's is refused.
var lacking = map[string]string{
	"appendToFile": writtenOnce, "concat": writtenOnce, "truncate": writtenOnce,
	"createSnapshot": noSnapshots, "deleteSnapshot": noSnapshots, "renameSnapshot": noSnapshots,
	"getfacl": noACLs, "setfacl": noACLs, "getfattr": noACLs, "setfattr": noACLs,
	"moveToLocal": "Hadoop lacks it too; use -get and -rm",
}

const (
	writtenOnce = "a file in hdfsmini is written once, and never changes"
	noSnapshots = "hdfsmini has no snapshots"
	noACLs      = "hdfsmini has no ACLs or extended attributes"
)

// Lacking returns the names for which there is a Refusal.
func Lacking() []string { return slices.Sorted(maps.Keys(lacking)) }

// Refusal says why the store cannot do a command of Hadoop's.
func Refusal(name string) error { return fmt.Errorf("%s is not supported: %s", name, lacking[name]) }

// Lookup returns the command of a name, given without its dash.
func Lookup(name string) (Command, bool) {
	at := slices.IndexFunc(commands, func(c Command) bool { return c.Name == name })
	if at < 0 {
		return Command{}, false
	}
	return commands[at], true
}

// Run runs the command with flags that are parsed already.
func (c Command) Run(ctx context.Context, s *Shell, flags map[string]string, args []string) error {
	switch {
	case len(args) < c.Least:
		return UsageError(fmt.Sprintf("Not enough arguments: expected %d but got %d", c.Least, len(args)))
	case c.Most > 0 && len(args) > c.Most:
		return UsageError(fmt.Sprintf("Too many arguments: expected %d but got %d", c.Most, len(args)))
	}
	return c.run(&call{s, c.Name, flags, args}, ctx)
}

// parse reads flags as Hadoop does: each stands alone, and all come first.
func (c Command) parse(args []string) (flags map[string]string, rest []string, err error) {
	flags = map[string]string{}
	known := strings.Fields(c.Flags)
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		flag := args[0][1:]
		switch {
		case flag == "-":
			return flags, args[1:], nil
		case slices.Contains(known, flag):
			flags[flag] = ""
		case slices.Contains(known, flag+"=") && len(args) > 1:
			flags[flag], args = args[1], args[1:]
		case c.Name == "cp" && flag[0] == 'p' && strings.Trim(flag, "topax") == "":
			flags["p"] = ""
		case c.Name == "chmod" || c.Name == "find": // It is a mode such as -w, or an expression.
			return flags, args, nil
		default:
			return nil, nil, UsageError("Illegal option -" + flag)
		}
		args = args[1:]
	}
	return flags, args, nil
}

const (
	usageHeading = "Usage: hadoop fs [generic options]"
	exitUsage    = 255
)

// RunHadoop runs what follows "hadoop fs" and its generic options, prints the
// errors, and returns the exit code.
func (s *Shell) RunHadoop(ctx context.Context, args []string) int {
	if len(args) == 0 {
		fmt.Fprint(s.Stderr, usage(nil))
		return exitUsage
	}
	name, hasDash := strings.CutPrefix(args[0], "-")
	if _, lacks := lacking[name]; lacks {
		fmt.Fprintln(s.Stderr, Refusal(name))
		return 1
	}
	if name == "help" || name == "usage" {
		fmt.Fprint(s.Stdout, usage(args[1:]))
		return 0
	}
	if instead, old := deprecated[name]; old && hasDash {
		fmt.Fprintf(s.Stderr, "%s: DEPRECATED: Please use '%s' instead.\n", name, instead)
		args = append(strings.Fields(instead), args[1:]...)
	}
	command, known := Lookup(strings.TrimPrefix(args[0], "-"))
	if !known || !hasDash {
		fmt.Fprintf(s.Stderr, "%s: Unknown command\n", printable.Line(args[0]))
		if known {
			fmt.Fprintf(s.Stderr, "Did you mean -%s?  This command begins with a dash.\n", name)
		}
		fmt.Fprint(s.Stderr, usage(nil))
		return exitUsage
	}
	flags, rest, err := command.parse(args[1:])
	if err == nil {
		err = command.Run(ctx, s, flags, rest)
	}
	if _, wrong := errors.AsType[UsageError](err); wrong {
		fmt.Fprintf(s.Stderr, "-%s: %s\n%s", name, printable.Line(err.Error()), usage([]string{command.Name}))
		return exitUsage
	}
	return s.report(name, err)
}

// report prints a line for each of the joined errors, and returns the exit code.
func (s *Shell) report(name string, err error) int {
	if err == nil {
		return 0
	}
	if !errors.Is(err, errUnmet) {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintf(s.Stderr, "%s: %s\n", name, printable.Line(line))
		}
	}
	return 1
}

// usage describes the commands of those names or, if there is none, all.
func usage(names []string) string {
	var named, all strings.Builder
	for _, c := range commands {
		fmt.Fprintf(&all, "\t[-%s %s]\n", c.Name, c.Synopsis)
		if slices.Contains(names, c.Name) {
			fmt.Fprintf(&named, "%s -%s %s\n", usageHeading, c.Name, c.Synopsis)
		}
	}
	if named.Len() > 0 {
		return named.String()
	}
	return usageHeading + "\n" + all.String()
}
