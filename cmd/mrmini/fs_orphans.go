package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/admin"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/adminpb"
)

func newFsOrphansCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "orphans",
		Short:   "Count, or delete, the blocks that a restored namespace does not know",
		Example: "  mrmini fs orphans --delete",
		Args:    cobra.NoArgs,
	}
	remove := cmd.Flags().Bool("delete", false, "delete them; a newer namespace can then no longer be put back")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withMasters(cmd, func(masters admin.Masters) error {
			if len(masters) == 1 {
				return errors.New("the cluster has no hdfsmini")
			}
			orphans := adminpb.NewOrphansClient(masters[1])
			call, verdict := orphans.Count, "kept"
			if *remove {
				call, verdict = orphans.Delete, "deleted"
			}
			count, err := call(cmd.Context(), &adminpb.OrphansRequest{})
			if err != nil {
				return err
			}
			if absent := count.GetAbsent(); len(absent) > 0 {
				warn(cmd, "left out, since they are not live: "+strings.Join(absent, ", "))
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s of %s, %s: %s\n",
				printable.Count(count.GetReplicas(), "replica"), printable.Count(count.GetFiles(), "unknown file"),
				config.FormatSize(count.GetBytes()), verdict)
			return err
		})
	}
	return cmd
}
