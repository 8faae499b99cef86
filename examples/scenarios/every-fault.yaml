# One fault of each kind, and each way to say when, on three servers.
servers: 3
private: 3
public: 4
workload:
  checkpoint_every: 1s
  state: 4MiB
  tasks:
    - {name: short, count: 3, runtime: 4s}
    - {name: long, count: 4, submit: 500ms, runtime: 30s}
faults:
  - {kind: kill-worker, node: busy, at: 2s}
  - {kind: kill-node, node: destination, during: move.resume, for: 5s}
  - {kind: kill-agent, node: busy, at: 8s, for: 1s}
  - {kind: kill-server, at: 10s, for: 3s}
  - {kind: slow-link, pool: public, peer: private, at: 12s, for: 5s, rate: 50Mbit, delay: 20ms, loss: 0.01}
  - {kind: partition, node: busy, peer: server, one_way: true, at: 14s, for: 5s}
  - {kind: damage-checkpoint, at: 16s}
  - {kind: full-disk, node: keeper, during: checkpoint.begin, skip: 40, for: 3s}
  - {kind: restart, node: private-3, lose_disk: true, at: 20s}
  - {kind: spot-notice, pool: public, at: 22s, for: 5s}
  - {kind: wave, pool: public, share: 0.5, at: 25s}
  - {kind: freeze, every: 10s, count: 2, for: 1s..5s}
expect:
  min_moves: 1
  min_faults: 11
