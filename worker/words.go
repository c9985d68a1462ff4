package worker

import (
	"iter"
	"math/bits"

	"github.com/mrmini/mrmini/worker/internal/spaces"
)

// Words returns the runs of bytes between ASCII white space: space, \t, \n,
// \v, \f and \r. They are slices of line, with no capacity to spare.
func Words(line []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		// Each turn takes the words that end within the next 64 bytes. Finding them
		// all in a bit mask leaves no branch that depends on a word's length. Bit i of
		// a mask stands for rest[i]:
		//
		//	rest    "to be  or"
		//	space    001001100 1...
		//	starts   100100010 0...   no space, and first or after a space
		//	ends     001001000 1...   a space, after something else
		for rest := line; len(rest) > 0; {
			space := spaces.Mask(rest)
			starts := ^space & (space<<1 | 1)
			ends := space & (^space << 1)
			for ends != 0 {
				start, end := bits.TrailingZeros64(starts), bits.TrailingZeros64(ends)
				if !yield(rest[start:end:end]) {
					return
				}
				starts &= starts - 1 // clears the lowest bit
				ends &= ends - 1
			}
			done := bits.TrailingZeros64(starts) // up to a word that goes on, or all 64
			if done == 0 {
				// One word fills the whole mask.
				done = spaces.Index(rest)
				if !yield(rest[:done:done]) {
					return
				}
			}
			rest = rest[min(done, len(rest)):]
		}
	}
}
