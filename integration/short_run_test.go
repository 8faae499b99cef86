//go:build linux && (browser || packages)

package integration

// oneMoveHome is a scenario of a few seconds, whose second task begins on a rented node.
const oneMoveHome = `
policy: fcfs-fr
private: 1
public: 1
workload:
  speedup: 1200
  state: 1MiB
  tasks:
    - {name: short, runtime: 20m}
    - {name: long, submit: 1m, runtime: 2h}
`
