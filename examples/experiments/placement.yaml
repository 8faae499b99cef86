# Fifty tasks at once, half of them with priority, on five hosts of unlike speeds.
# A runtime at speed 1 stands for 10,000 to 50,000 million instructions at 1,000 MIPS.
#   drover simulate examples/experiments/placement.yaml
policies: [eft, lspi-paper, lspi, ga, min-min, "eft:sort=ratio"]
seeds: 20
baseline: eft
metrics: [weighted_completion_s, makespan_s]
private: 5
public: 0
speeds: {private: [uniform 0.5..2.5]}
workload:
  tasks:
    - count: 50
      runtime: uniform 10s..50s
      estimate_factor: 1
      mix: [{priority: 0}, {priority: 1}]
