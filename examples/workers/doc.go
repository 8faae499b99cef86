// Package workers holds one small movable program, in Go and in Python, and the
// test that moves both.
package workers
