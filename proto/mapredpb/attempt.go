package mapredpb

import "slices"

// Bytes returns the length of a split's ranges together.
func (x *Split) Bytes() (total int64) {
	for _, r := range x.GetRanges() {
		total += r.Length
	}
	return total
}

// IsUrgentAfter reports whether the JobTracker should hear of an attempt's progress at
// once, given what came before it.
func (x *Progress) IsUrgentAfter(last *Progress) bool {
	same := func(a, b *FetchProblem) bool { return a.MapAttempt == b.MapAttempt && a.Kind == b.Kind }
	return x.Phase != last.Phase || x.ReachedPeer != last.ReachedPeer ||
		!slices.EqualFunc(x.FetchProblems, last.FetchProblems, same)
}

// Total returns the size of the file, in the bytes that the range's offset and length count.
func (r *FileRange) Total() int64 {
	if r.Packed != nil {
		return r.Packed.UnpackedSize
	}
	return r.FileSize
}

// IsPart reports whether the range is less than its file.
func (r *FileRange) IsPart() bool { return r.Length < r.Total() }

// Stored returns the stored bytes that hold the range.
func (r *FileRange) Stored() (offset, length int64) {
	if r.Packed == nil {
		return r.Offset, r.Length
	}
	offset = r.Packed.Checkpoint.GetStoredBit() / 8
	return offset, r.Packed.StoredEnd - offset
}
