package scheduler

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const maxSlots = 10_000

// isLabel reports whether text may name a tracker or a host.
func isLabel(text string) bool {
	const longest, alphabet = 253, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:-"
	return text != "" && len(text) <= longest && strings.Trim(text, alphabet) == ""
}

// checkHeartbeat finds what is malformed before any of it is acted on.
func checkHeartbeat(beat *pb.Heartbeat) error {
	for _, report := range beat.Attempts {
		if _, err := id.ParseAttempt(report.Attempt); err != nil {
			return err
		}
		for _, file := range report.Result.GetFiles() {
			if !isCleanAndRelative(string(file.Name)) {
				return fmt.Errorf("%s staged a file named %.80q, which is not a plain relative path",
					report.Attempt, file.Name)
			}
		}
	}
	return checkRegistration(beat.Registration)
}

func checkRegistration(r *pb.Registration) error {
	switch {
	case r == nil:
		return nil
	case !isLabel(r.Name) || !isLabel(r.Host):
		return fmt.Errorf("tracker name %.80q and host label %.80q must be made of letters, digits and _.:-",
			r.Name, r.Host)
	case r.Address == "":
		return errors.New("the tracker gave no address")
	case min(r.MapSlots, r.ReduceSlots) < 0 || max(r.MapSlots, r.ReduceSlots) > maxSlots:
		return fmt.Errorf("a tracker has from 0 to %d slots of each kind", maxSlots)
	}
	for _, name := range r.Outputs {
		if _, err := id.ParseAttempt(name); err != nil {
			return err
		}
	}
	for _, name := range r.Jobs {
		if _, err := id.ParseJob(name); err != nil {
			return err
		}
	}
	return nil
}

// isCleanAndRelative reports whether a name is the plain spelling of a path
// below a directory: it has no element that is empty, "." or "..".
func isCleanAndRelative(name string) bool {
	rooted := "/" + name
	return name != "" && path.Clean(rooted) == rooted
}
