# Node trust: every task runs 20 to 40% longer than predicted.
#   drover simulate examples/experiments/trust.yaml
policies: [book, trust]
seeds: 20
metrics: [overrun_pct]
private: 4
public: 0
delay: 0s
workload:
  tasks:
    - count: 500
      gap: 10m
      estimate: uniform 120s..1200s
      runtime_factor: uniform 1.2..1.4
