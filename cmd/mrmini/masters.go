package main

import (
	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/admin"
)

// withMasters calls use with connections to the masters of the command's cluster.
func withMasters(cmd *cobra.Command, use func(admin.Masters) error) error {
	c, err := openCluster(cmd)
	if err != nil {
		return err
	}
	return admin.With(c, use)
}
