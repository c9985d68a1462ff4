// Package proc reads what the kernel tells of processes: from /proc on Linux, and
// by sysctl on macOS.
package proc

// A State is what a process is doing, as the letter that ps(1) shows.
type State string

// The states that mrmini tells apart. A process may be in others.
const (
	Blocked State = "D" // it waits in the kernel, and cannot act on a signal yet
	Stopped State = "T" // by a signal
	Zombie  State = "Z" // its main thread has exited, and its parent has not waited for it
)

// Info describes a process at one moment.
type Info struct {
	PID, Parent, Session int
	// Started tells the process from any other with its pid, also in another boot.
	// Local clusters store it, so its form must not change.
	Started string
	State   State
	// Exited means that no thread is left, so the process holds no file, port or lock.
	Exited bool
	// ResidentBytes is zero on macOS, where State is only Stopped, Zombie or empty.
	ResidentBytes int64
}
