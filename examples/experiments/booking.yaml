# Advance booking: how many of 500 requests with deadlines four nodes accept.
#   drover simulate examples/experiments/booking.yaml
policies: [book, preventive, reactive, reactive+preventive]
seeds: 20
metrics: [completed_pct]
private: 4
public: 0
workload:
  tasks:
    - count: 500
      gap: 3m
      runtime: uniform 2m..20m step 1m
      estimate_factor: 1
      not_before: uniform 1m..60m step 1m
      slack: uniform 0m..30m step 1m
