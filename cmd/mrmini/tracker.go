package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobcmd"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func newTrackerCommand() *cobra.Command {
	return newGroup("tracker", "See the cluster's TaskTrackers, and choose which may work", "  mrmini tracker list",
		newTrackerListing("list", "List the trackers, each with its state and the reason for it",
			(*client.Client).Trackers),
		newTrackerListing("refresh", "Read mapred.hosts and mapred.hosts.exclude again, and list the trackers",
			(*client.Client).RefreshTrackers))
}

func newTrackerListing(
	name, short string, list func(*client.Client, context.Context) ([]*pb.TrackerStatus, error),
) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Example: "  mrmini tracker " + name, Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		found, err := openCluster(cmd)
		if err != nil {
			return err
		}
		target := jobcmd.Target{Cluster: found, Flags: clusterFlags(cmd, found)}
		return target.OnCluster(cmd.Context(), func(c *client.Client) error {
			trackers, err := list(c, cmd.Context())
			if err != nil {
				return err
			}
			return printListing(cmd, render.TrackersJSON(trackers), render.TrackerRows(trackers))
		})
	}
	return withJSON("print JSON", cmd)
}
