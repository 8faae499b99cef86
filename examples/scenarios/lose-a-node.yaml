# Ten nodes, of which a busy one loses power five times. Each time its task must
# run elsewhere within 5 s, having lost little more than one interval of work.
lease: 3s
private: 10
public: 0
workload:
  checkpoint_every: 1s
  tasks:
    - {name: solve, count: 4, runtime: 35s}
faults:
  - {kind: kill-node, node: busy, at: 3s, for: 6s}
  - {kind: kill-node, node: busy, at: 10.15s, for: 6s}
  - {kind: kill-node, node: busy, at: 17.3s, for: 6s}
  - {kind: kill-node, node: busy, at: 24.45s, for: 6s}
  - {kind: kill-node, node: busy, at: 31.6s, for: 6s}
expect:
  max_recovery: 5s
  max_lost_work: 2s
