# A gang on nodes of speed 1, 0.5 and 0.25 holds spares of speed 1 and 0.8. At the
# first look, after 30 s, ten iterations of 10 s are left.
policies: ["swap:spares=2"]
metrics: [moves, makespan_s]
sweep:
  cost: [30s, 74s, 75s, 199s, 200s]

private: 5
public: 0
speeds: {private: [1, 0.5, 0.25, 1, 0.8]}
delay: $cost
workload:
  tasks:
    - {gang: 3, coupling: movable, runtime: 107.5s, estimate_factor: 1, reports_progress: true}
