package storage

import (
	"fmt"
	"time"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// OtherVersion is all that a Version tells of a change: its causes cannot be told apart.
const OtherVersion = "has the same size and modification time, but was replaced or rewritten, " +
	"or had its owner, mode or links changed"

// PlannedInfo describes a file as it was planned.
func PlannedInfo(planned *pb.FileRange) Info {
	return Info{
		Path: string(planned.Path), Size: planned.FileSize, Modified: time.Unix(0, planned.FileModifiedNs),
		Version: Version{string(planned.FileVersionTag), planned.FileVersionScope},
	}
}

// ChangeSince returns the rest of a sentence about the file, or "" if nothing shows a change.
func (i Info) ChangeSince(earlier Info) string {
	switch {
	case i.Size != earlier.Size:
		return fmt.Sprintf("had %d bytes and now has %d", earlier.Size, i.Size)
	case !i.Modified.Equal(earlier.Modified):
		return "has been written to"
	case i.Version.Differs(earlier.Version):
		return OtherVersion
	}
	return ""
}
