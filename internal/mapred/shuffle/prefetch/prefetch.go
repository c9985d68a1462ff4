// Package prefetch asks the processor to load memory that is needed soon. The
// cache misses of scattered items then overlap, instead of coming one by one.
// It changes no result.
package prefetch

// Group is how many items to ask for at a time, a group ahead of their use. A
// processor drops requests when it has too many.
const Group = 16
