package planner

// keptInputBytes is well over what an environment variable can hold.
const keptInputBytes = 256 << 10

// thinInputs returns an even sample of a long list of input paths.
//
// The list travels in every launch, so all of it would cost its size times the
// number of tasks. A task reads what its split names, and has just two uses for the
// list. It draws other tasks' records from it, to test a failing program, and for
// that a sample will do. And it puts the list in a variable if it fits, which the
// sample is still too long for.
func thinInputs(paths [][]byte) [][]byte {
	total := 0
	for _, path := range paths {
		total += len(path)
	}
	oneIn := total / keptInputBytes
	if oneIn <= 1 {
		return paths
	}
	var sample [][]byte
	seen, kept := 0, 0
	for _, path := range paths {
		seen += len(path)
		if kept*oneIn < seen {
			sample = append(sample, path)
			kept += len(path)
		}
	}
	return sample
}
