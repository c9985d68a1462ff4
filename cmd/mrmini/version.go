package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/internal/base/buildinfo"
	"github.com/mrmini/mrmini/internal/rpc"
)

func newVersionCommand() *cobra.Command {
	return withJSON("print JSON", &cobra.Command{
		Use:     "version",
		Short:   "Print the version of mrmini and of its protocol",
		Example: "  mrmini version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			version, platform := buildinfo.Version(), runtime.GOOS+"/"+runtime.GOARCH
			fields := map[string]any{
				"version": version, "protocol": rpc.Protocol, "go": runtime.Version(), "platform": platform,
			}
			text := fmt.Sprintf("mrmini %s (protocol %d, %s, %s)\n", version, rpc.Protocol, runtime.Version(), platform)
			return printResult(cmd, fields, text)
		},
	})
}
