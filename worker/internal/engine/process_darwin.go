package engine

import "os"

// maxrssUnit is the bytes in a unit of Rusage.Maxrss.
const maxrssUnit = 1

// namelessFile returns an empty file that vanishes with its last user.
func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "gauge-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
