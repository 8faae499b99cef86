# The failure-aware VM pool of Cao, Ro and Yin: three recovery strategies by two
# queue orders, at four arrival rates. As there, resuming loses no work.
policies: [fcfs+pool, sjnf+pool]
seeds: 10
metrics: [cscu, vmlt_s, leased_s, mjwt_s]
sweep:
  gap: {0.25/s: 4s, 1/s: 1s, 2/s: 500ms, 3/s: 333.333ms}
  recovery: {S1: wait, S2: restart, S3: resume}

private: 0
pools:
  - {name: public, cores: 10, max: 100, boot_time: 10s}
failures:
  - {after: uniform 1s..100s step 1s, repair: uniform 1s..100s step 1s}
checkpoints: {cost: 0s}
workload:
  on_node_loss: $recovery
  tasks:
    - {count: 1000, gap: $gap, gang: uniform 1..20, coupling: loose, spread: true, runtime: uniform 5s..40s step 1s}
