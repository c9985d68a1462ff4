package fscmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Command is a row of the table from which both command lines are made.
type Command struct {
	Name string
	// Args is for the usage line, and also says how many arguments there may be:
	// one in brackets is optional, and one with "..." repeats.
	Args    string
	run     func(*call, context.Context) error
	Summary string // empty to keep the command out of the help of "mrmini fs"
	Example string // what follows the name
	Flags   []Flag
}

// A Flag is an option of a Command.
type Flag struct {
	Short string // as Hadoop has it after the dash; empty if Hadoop lacks it
	Long  string
	Value string // the name of its value, if it takes one
	Help  string // empty for one that is only accepted, for the sake of Hadoop's scripts
}

func accepted(name string) Flag { return Flag{Short: name, Long: strings.TrimPrefix(name, "-")} }

var (
	force     = Flag{"f", "force", "", "replace files that exist"}
	preserve  = Flag{"p", "preserve", "", "keep the mode and time, if the copy is a local file"}
	threads   = Flag{"t", "threads", "N", ""}
	queue     = Flag{"q", "queue", "N", ""}
	ignoreCrc = accepted("ignoreCrc")
	human     = Flag{"h", "human", "", "show sizes with units"}
	heading   = Flag{"v", "heading", "", "name the columns"}
	asJSON    = Flag{"", "json", "", "print JSON"}
	recursive = Flag{"R", "recursive", "", "do the same under directories"}

	copyFlags = []Flag{force, preserve, accepted("l"), accepted("d"), threads, queue}
)

// Commands are those of both dialects.
var Commands = []Command{
	{"cat", "PATH...", (*call).cat, "Write files to stdout", "'/out/part-*'", []Flag{ignoreCrc}},
	{"checksum", "PATH...", (*call).checksum, "Show the CRC-32C of files", "/out/part-00000", []Flag{
		{"v", "verbose", "", "show the size of blocks too"},
	}},
	{"chgrp", "GROUP PATH...", (*call).changePermissions,
		"Accepted for scripts' sake: the store has no groups", "staff /logs", []Flag{recursive}},
	{"chmod", "MODE PATH...", (*call).changePermissions,
		"Accepted for scripts' sake: the store has no permissions", "644 /logs", []Flag{recursive}},
	{"chown", "OWNER[:GROUP] PATH...", (*call).changePermissions,
		"Accepted for scripts' sake: the store has no owners", "ann /logs", []Flag{recursive}},
	{"count", "PATH...", (*call).count, "Count directories, files and bytes", "/logs", []Flag{
		{"q", "quotas", "", "show quotas too, of which there are none"},
		{"u", "only-quotas", "", "show only those"},
		human, heading, accepted("x"),
	}},
	{"cp", "PATH... PATH", (*call).cp, "Copy files and directories", "/out /backup", copyFlags},
	{"df", "[PATH...]", (*call).df, "Show the used and the free space", "-h", []Flag{human}},
	{"du", "[PATH...]", (*call).du,
		"Show the size of each entry of a directory, before replication", "-s -h /books", []Flag{
			{"s", "summarize", "", "show one total for each path"},
			human, heading, asJSON, accepted("x"),
		}},
	{"expunge", "", func(*call, context.Context) error { return nil }, "", "", []Flag{
		accepted("immediate"), {"fs", "fs", "URI", ""},
	}},
	{"find", "PATH... [EXPRESSION...]", (*call).find, "Find files with -name or -iname", "/logs -name '*.gz'", nil},
	{"get", "PATH... [LOCAL]", (*call).get, "Copy files and directories to this machine", "/out results", []Flag{
		force, preserve, accepted("crc"), ignoreCrc, threads, queue,
	}},
	{"getmerge", "PATH... LOCAL", (*call).getmerge,
		"Join the files of a directory into one local file", "/out counts.txt", []Flag{
			{"nl", "nl", "", "add a newline after each file"},
			{"skip-empty-file", "skip-empty-file", "", "add none after an empty file"},
		}},
	{"head", "PATH", (*call).head, "Write a file's first KiB to stdout", "/out/part-00000", nil},
	{"ls", "[PATH...]", (*call).ls, "List files and directories", "-R /books", []Flag{
		{"R", "recursive", "", "list subdirectories too"},
		{"d", "directory", "", "list a directory itself, not what it holds"},
		{"C", "paths", "", "show only the paths"},
		{"t", "time", "", "put the newest first"},
		{"S", "size", "", "put the largest first"},
		{"r", "reverse", "", "reverse the order"},
		{"q", "question-marks", "", "show a character that cannot be printed as ?"},
		human, asJSON, accepted("u"),
	}},
	{"mkdir", "PATH...", (*call).mkdir, "Make directories, with their parents", "-p /logs/2026", []Flag{
		{"p", "parents", "", "succeed if a directory exists"},
	}},
	{"moveFromLocal", "LOCAL... [PATH]", (*call).put,
		"Store local files, and then remove them", "today.log /logs", copyFlags},
	{"mv", "PATH... PATH", (*call).mv,
		"Rename a file or directory, or move some into a directory", "/out /archive/monday", nil},
	{"put", "LOCAL... [PATH]", (*call).put, "Store local files and directories, or with - stdin",
		"books /books\n  gzip < log | mrmini fs put -D dfs.replication=2 - /logs/today.gz", copyFlags},
	{"rm", "PATH...", (*call).rm, "Remove files and directories, for good", "-r -f /out", []Flag{
		{"r", "recursive", "", "remove directories with all that they hold"},
		{"R", "Recursive", "", "the same as -r"},
		{"f", "force", "", "succeed if a path does not exist"},
		accepted("skipTrash"), accepted("safely"),
	}},
	{"rmdir", "PATH...", (*call).rmdir, "Remove empty directories", "/logs/2025", []Flag{
		{"-ignore-fail-on-non-empty", "ignore-fail-on-non-empty", "", "leave the others, with no error"},
	}},
	{"setrep", "N PATH...", (*call).setrep,
		"Set the number of replicas of files, or of all files under directories", "-w 2 /logs", []Flag{
			{"w", "wait", "", "wait until every block has its replicas"},
			{"R", "recursive", "", ""},
		}},
	{"stat", "[FORMAT] PATH...", (*call).stat,
		"Describe files, in a format such as '%n %b %y'", "%b /out/part-00000", nil},
	{"tail", "PATH", (*call).tail, "Write a file's last KiB to stdout", "/out/part-00000", []Flag{
		{"f", "follow", "", "go on with what is added to a local file"},
		{"s", "sleep", "MILLISECONDS", "pause for this many `MILLISECONDS` under -f (default 5000)"},
	}},
	{"test", "PATH", (*call).test,
		"Exit with 0 if a path meets a condition, and with 1 if not", "-e /out/_SUCCESS", []Flag{
			{"e", "exists", "", "it exists"},
			{"d", "directory", "", "it is a directory"},
			{"f", "file", "", "it is a file"},
			{"z", "empty", "", "its size is 0"},
			{"s", "nonempty", "", "its size is not 0"},
			{"r", "readable", "", "it may be read"},
			{"w", "writable", "", "it may be written"},
		}},
	{"text", "PATH...", (*call).text,
		"Write files to stdout, and unpack the compressed ones", "/out/part-00000.gz", []Flag{ignoreCrc}},
	{"touch", "PATH...", (*call).touch, "Make the files that are missing", "/logs/_READY", []Flag{
		{"c", "no-create", "", "make none"},
		{"t", "time", "yyyyMMdd:HHmmss", "give a local file the time `yyyyMMdd:HHmmss`, not the present"},
		{"a", "accessed", "", "set only its time of access"},
		{"m", "modified", "", "set only its time of change"},
	}},
	{"touchz", "PATH...", (*call).touchz, "Make empty files", "/logs/_READY", nil},
}

// HealthCommands are those that only "mrmini fs" has.
var HealthCommands = []Command{
	{"fsck", "[PATH...]", (*call).fsck,
		"Name each block that lacks replicas, and exit with 1 if there is one", "/books", []Flag{asJSON}},
	{"report", "", (*call).report, "Show the datanodes and the health of the store", "--json", []Flag{asJSON}},
}

// Aliases are Hadoop's other names for commands, some with a flag.
var Aliases = map[string][]string{
	"copyFromLocal": {"put"}, "copyToLocal": {"get"}, "lsr": {"ls", "-R"}, "rmr": {"rm", "-r"}, "dus": {"du", "-s"},
}

// Lacking gives the reason why a command of Hadoop's is refused.
var Lacking = map[string]string{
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

// Refusal is the error of a command that is Lacking.
func Refusal(name string) error { return fmt.Errorf("%s is not supported: %s", name, Lacking[name]) }

// A UsageError is about the command line itself.
type UsageError struct{ error }

func usageErrorf(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// ErrNo is the answer no, of test and fsck. There is nothing more to print.
var ErrNo = errors.New("the answer is no")

// CheckArgs returns a UsageError if there are too few arguments or too many.
func (c Command) CheckArgs(args []string) error {
	words := strings.Fields(c.Args)
	most := len(words)
	least := len(slices.DeleteFunc(words, func(word string) bool { return word[0] == '[' }))
	switch {
	case len(args) < least:
		return usageErrorf("Not enough arguments: expected %d but got %d", least, len(args))
	case len(args) > most && !strings.Contains(c.Args, "..."):
		return usageErrorf("Too many arguments: expected %d but got %d", most, len(args))
	}
	return nil
}

// Run runs the command in mrmini's dialect. The flags are given by their long
// names, and the arguments have passed CheckArgs.
func (c Command) Run(ctx context.Context, s *Shell, flags map[string]string, args []string) error {
	return c.run(&call{Shell: s, dialect: ownDialect, name: c.Name, flags: flags, args: args}, ctx)
}
