//go:build !race

package badrecord

const raceDetector = false
