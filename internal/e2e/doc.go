// Package e2e tests mrmini as its users meet it: the built binary, real daemons
// and real signals. The harness is in harness*_test.go, and every other file is
// a topic.
//
// A test waits for an event or a condition, never for a guessed time, and its
// expected output comes from a plain sequential computation. Tests run in parallel,
// but for those that say why they run alone.
//
// A test whose name begins with TestSlow takes long, or needs more than Go. "make test"
// runs the others, and "make test-full" these.
package e2e
