// Package errkind makes errors that callers tell apart with errors.Is, while users
// read only the words of the cause.
package errkind

import "fmt"

// Mark returns an error that reads as cause does, and matches both it and kind.
func Mark(kind, cause error) error { return marked{kind: kind, cause: cause} }

// Errorf is fmt.Errorf for an error that also matches kind.
func Errorf(kind error, format string, args ...any) error {
	return Mark(kind, fmt.Errorf(format, args...))
}

type marked struct{ kind, cause error }

func (e marked) Error() string { return e.cause.Error() }

func (e marked) Unwrap() []error { return []error{e.cause, e.kind} }
