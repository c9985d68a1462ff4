package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fscmd"
)

// sharedFsCommands returns the commands that work just as those of "hadoop fs" do.
func sharedFsCommands() []*cobra.Command {
	return []*cobra.Command{
		newSharedFsCommand("cp", "Copy files and directories", "/out /backup"),
		newSharedFsCommand("moveFromLocal", "Store local files, and then remove them", "today.log /logs"),
		newSharedFsCommand("head", "Write a file's first KiB to stdout", "/out/part-00000"),
		newSharedFsCommand("tail", "Write a file's last KiB to stdout", "/out/part-00000"),
		newSharedFsCommand("stat", "Describe files, in a format such as '%n %b %y'", "%b /out/part-00000"),
		newSharedFsCommand("count", "Count directories, files and bytes", "/logs"),
		newSharedFsCommand("df", "Show the used and the free space", "-h"),
		newSharedFsCommand("find", "Find files with -name or -iname", "/logs -name '*.gz'"),
		newSharedFsCommand("checksum", "Show the CRC-32C of files", "/out/part-00000"),
		newSharedFsCommand("rmdir", "Remove empty directories", "/logs/2025"),
		newSharedFsCommand("touch", "Make the files that are missing", "/logs/_READY"),
		newSharedFsCommand("chmod", "Accepted for scripts' sake: the store has no permissions", "644 /logs"),
		newSharedFsCommand("chown", "Accepted for scripts' sake: the store has no owners", "ann /logs"),
		newSharedFsCommand("chgrp", "Accepted for scripts' sake: the store has no groups", "staff /logs"),
	}
}

func newSharedFsCommand(name, short, example string) *cobra.Command {
	command, _ := fscmd.Lookup(name)
	cmd := &cobra.Command{
		Use:                   name + " " + command.Synopsis,
		Short:                 short,
		Long:                  short + ".\nIts flags and output are those of \"hadoop fs -" + name + "\".",
		Example:               "  mrmini fs " + name + " " + example,
		DisableFlagsInUseLine: true,
	}
	for flag := range strings.FieldsSeq(command.Flags) {
		flag, takesValue := strings.CutSuffix(flag, "=")
		long, letter := strings.TrimPrefix(flag, "-"), ""
		if len(flag) == 1 {
			letter = flag
		}
		if takesValue {
			cmd.Flags().StringP(long, letter, "", "")
		} else {
			cmd.Flags().BoolP(long, letter, false, "")
		}
		cmd.Flags().Lookup(long).Hidden = true // The usage line shows it.
	}
	return withShell(cmd, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		given := map[string]string{}
		for flag := range strings.FieldsSeq(strings.ReplaceAll(command.Flags, "=", "")) {
			if parsed := cmd.Flag(strings.TrimPrefix(flag, "-")); parsed.Changed {
				given[flag] = parsed.Value.String()
			}
		}
		err := command.Run(cmd.Context(), shell, given, args)
		if _, wrong := errors.AsType[fscmd.UsageError](err); wrong {
			return usageError("%w", err)
		}
		return err
	})
}

// refusedFsCommands returns hidden commands that say why the store lacks them.
func refusedFsCommands() (refused []*cobra.Command) {
	for _, name := range fscmd.Lacking() {
		refused = append(refused, &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error { return fscmd.Refusal(name) },
		})
	}
	return refused
}
