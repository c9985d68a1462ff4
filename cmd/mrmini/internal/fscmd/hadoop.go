package fscmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// ExitUsage is Hadoop's exit code for a wrong command line.
const ExitUsage = 255

// deprecated has Hadoop's advice to those who use an old alias.
var deprecated = map[string]string{"lsr": "ls -R", "dus": "du -s", "rmr": "-rm -r"}

// RunHadoop runs what follows "hadoop fs" and its generic options, prints the
// errors, and returns the exit code.
func (s *Shell) RunHadoop(ctx context.Context, args []string) int {
	if len(args) == 0 {
		fmt.Fprint(s.Stderr, usage())
		return ExitUsage
	}
	name, hasDash := strings.CutPrefix(args[0], "-")
	command, implied, known := lookup(name)
	switch {
	case Lacking[name] != "":
		fmt.Fprintln(s.Stderr, Refusal(name))
		return 1
	case name == "help" || name == "usage":
		fmt.Fprint(s.Stdout, usage(args[1:]...))
		return 0
	case !known || !hasDash:
		fmt.Fprintf(s.Stderr, "%s: Unknown command\n", printable.Line(args[0]))
		if known {
			fmt.Fprintf(s.Stderr, "Did you mean -%s?  This command begins with a dash.\n", name)
		}
		fmt.Fprint(s.Stderr, usage())
		return ExitUsage
	case deprecated[name] != "":
		fmt.Fprintf(s.Stderr, "%s: DEPRECATED: Please use '%s' instead.\n", name, deprecated[name])
	}
	flags, args, err := command.parse(slices.Concat(implied, args[1:]))
	if err == nil {
		err = command.run(&call{Shell: s, dialect: hadoopDialect, name: name, flags: flags, args: args}, ctx)
	}
	switch {
	case err == nil:
		return 0
	case errors.As(err, &UsageError{}):
		fmt.Fprintf(s.Stderr, "-%s: %s\n%s", name, printable.Line(err.Error()), usage(name))
		return ExitUsage
	case !errors.Is(err, ErrNo):
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintf(s.Stderr, "%s: %s\n", name, printable.Line(line))
		}
	}
	return 1
}

// lookup returns the command of a name or alias, and the flags that the alias implies.
func lookup(name string) (command Command, implied []string, known bool) {
	if words := Aliases[name]; words != nil {
		name, implied = words[0], words[1:]
	}
	at := slices.IndexFunc(Commands, func(c Command) bool { return c.Name == name })
	return Commands[max(at, 0)], implied, at >= 0
}

// parse reads flags as Hadoop does: each stands alone, and all come first.
func (c Command) parse(args []string) (flags map[string]string, rest []string, err error) {
	flags = map[string]string{}
	for ; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-'; args = args[1:] {
		word := args[0][1:]
		switch at := slices.IndexFunc(c.Flags, func(f Flag) bool { return f.Short == word }); {
		case word == "-":
			return flags, args[1:], c.CheckArgs(args[1:])
		case at >= 0 && c.Flags[at].Value == "":
			flags[c.Flags[at].Long] = ""
		case at >= 0 && len(args) > 1:
			flags[c.Flags[at].Long], args = args[1], args[1:]
		case c.Name == "cp" && word[0] == 'p' && strings.Trim(word, "topax") == "": // It names what to preserve.
			flags[preserve.Long] = ""
		case c.Name == "chmod" || c.Name == "find": // It is a mode such as -w, or an expression.
			return flags, args, c.CheckArgs(args)
		default:
			return nil, nil, usageErrorf("Illegal option -%s", word)
		}
	}
	return flags, args, c.CheckArgs(args)
}

// usage describes the commands of those names or, if there is none, all.
func usage(names ...string) (text string) {
	const start = "Usage: hadoop fs [generic options]"
	for _, name := range names {
		if command, _, known := lookup(name); known {
			text += fmt.Sprintf("%s -%s %s\n", start, name, command.synopsis())
		}
	}
	if text != "" {
		return text
	}
	for _, command := range Commands {
		text += fmt.Sprintf("\t[-%s %s]\n", command.Name, command.synopsis())
	}
	return start + "\n" + text + "-copyFromLocal is -put, and -copyToLocal is -get.\n"
}

func (c Command) synopsis() (text string) {
	for _, flag := range c.Flags {
		if flag.Short != "" {
			text += "[-" + strings.TrimSpace(flag.Short+" "+flag.Value) + "] "
		}
	}
	return strings.TrimSpace(text + c.Args)
}
