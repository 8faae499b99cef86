// Package scheduler is drover's pure core. It has no I/O, clock, goroutine or
// random source, so a real cluster, the emulator and the simulator all run it.
//
//	events ─▶ Core.Step ─▶ changes ─▶ journal ─▶ State.Apply ─▶ State.Orders
//
// An [Event] is something that was heard. A [Change] is a fact, and
// [State.Apply] is the only code that alters a [State]. The same changes are the
// journal and the history. [Orders] say what a node should be doing, and are
// repeated until its [Report] agrees. Policies decide through a [Round], which
// validates every proposal.
package scheduler
