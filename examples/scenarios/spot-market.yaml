# Two hours of a made-up spot pool's history, replayed in under a minute.
private: 1
public: 4
workload:
  speedup: 240
  checkpoint_every: 5m
  tasks:
    - {name: train, count: 5, runtime: 2h}
faults:
  - {kind: kill-node, pool: public, trace: spot-market.csv}
expect:
  min_faults: 3
  max_lost_work: 3s
