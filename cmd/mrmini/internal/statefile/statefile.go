// Package statefile keeps a value as JSON, in a file that is replaced in one step. It is
// not synced, so it is for what may count as absent after a power cut.
package statefile

import (
	"encoding/json"
	"os"
)

// Write replaces the file at path. It has one writer at a time.
func Write(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	temp := path + ".new"
	defer os.Remove(temp)
	if err := os.WriteFile(temp, data, 0o600); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

// Read returns the zero value if the file is absent or spoiled.
func Read[T any](path string) (value T) {
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &value) != nil {
		return *new(T)
	}
	return value
}
