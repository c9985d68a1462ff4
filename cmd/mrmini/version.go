package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/internal/base/buildinfo"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func newVersionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of mrmini and of its protocol",
		Example: "  mrmini version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if asJSON {
				return printJSON(cmd, map[string]any{
					"version": buildinfo.Version(), "protocol": pb.Protocol,
					"go": runtime.Version(), "platform": platform,
				})
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "mrmini %s (protocol %d, %s, %s)\n",
				buildinfo.Version(), pb.Protocol, runtime.Version(), platform)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
