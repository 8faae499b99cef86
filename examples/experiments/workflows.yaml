# Random workflows of fifty tasks on four hosts, with runtimes up to half off their estimates.
#   drover simulate examples/experiments/workflows.yaml
policies: [heft, heft+slack, "heft+slack:replan=always", fcfs]
seeds: 100
baseline: heft
metrics: [makespan_s, replans]
private: 4
public: 0
workload:
  tasks:
    - count: 50
      edges: 0.1
      transfer: uniform 0s..20s
      estimate: uniform 50s..100s
      runtime_factor: uniform 0.5..1.5
