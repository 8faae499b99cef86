# A task gets half of its node, and a move to a free one takes 120 s. The third
# sample is in after 120 s, when 60 s of work are done; the sweep names the work
# that is left then.
policies: [fcfs, "contract:cost=120s"]
metrics: [moves, makespan_s]
sweep:
  left: {100s: 160s, 140s: 200s, 150s: 210s, 151s: 211s, 200s: 260s, 600s: 660s}

private: 2
public: 0
delay: 120s
slowdowns:
  - {node: private-1, pace: 0.5}
workload:
  tasks:
    - {runtime: $left, estimate_factor: 1, reports_progress: true}
