package mapredpb

// Protocol is the version that a worker, its tracker and the JobTracker must
// share.
const Protocol = 1

// Revision counts the releases that have added to the protocol without breaking
// it. A compiled job of an earlier revision still runs, but is refused whatever
// it predates.
const Revision = 2

// OldestRevision returns the least Revision among the trackers that are not lost,
// or this binary's if that is less.
func OldestRevision(trackers []*TrackerStatus) int {
	oldest := Revision
	for _, tracker := range trackers {
		if tracker.State != "lost" {
			oldest = min(oldest, max(1, int(tracker.Revision)))
		}
	}
	return oldest
}

// VersionTerm is what one version of one map's output adds to a reducer's
// digest. A sum does not depend on the order of fetching, and the JobTracker
// can keep it current as single maps change.
func VersionTerm(mapIndex int, version uint64) uint64 {
	return mix(mix(uint64(mapIndex)+1) ^ version)
}

// mix is a bijection in which every input bit affects every output bit.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
