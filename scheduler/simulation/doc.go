// Package simulation has only tests. They run the real core and the real node
// machines over a network that loses, repeats, delays and reorders messages, with
// crashes and drifting clocks, and check the promises after every event.
//
//	go test ./scheduler/simulation -seeds 100000
package simulation
