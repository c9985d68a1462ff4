package mapredpb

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
