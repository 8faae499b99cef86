# Queue orders on 64 slots, with exact estimates.
#   drover simulate examples/experiments/backfilling.yaml
policies: [fcfs, easy, conservative, sjnf]
seeds: 10
baseline: fcfs
metrics: [mean_wait_s, max_wait_s]
private: 64
public: 0
workload:
  tasks:
    - count: 1000
      gap: 50s
      cores: doubling 1..32
      runtime: uniform 10s..400s step 1s
      estimate_factor: 1
