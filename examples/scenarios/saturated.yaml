# Ten nodes work and take checkpoints for ten minutes. Keep every core busy
# meanwhile: at a lease of 3 s no node may be given up for lost.
lease: 3s
private: 10
public: 0
workload:
  tasks:
    - {name: solve, count: 10, runtime: 10m, checkpoint_every: 5s}
expect:
  max_evictions: 0
