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
