# Three rules for the time between checkpoints, on one node that fails often or
# seldom and is back at once.
policies: [fixed, adaptive, daly]
seeds: 20
metrics: [overhead_pct]
sweep:
  between_failures: [2h, 24h]

private: 1
public: 0
failures:
  - after: exponential $between_failures
checkpoints: {cost: 60s, restore: 60s}
workload:
  tasks:
    - {count: 100, runtime: 4h}
