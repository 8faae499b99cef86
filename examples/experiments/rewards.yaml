# 24 equally likely types of task, from a whole server down to 1/128 of one, which earn
# their size times 1, 3 or 9. A task that cannot start at once is rejected.
# The mean size is 0.249 servers, so the gaps offer each server the load.
#   drover simulate examples/experiments/rewards.yaml
policies: [no-queue, dra]
seeds: 5
baseline: no-queue
metrics: [reward_rate, rejected_pct, moves]
sweep:
  servers:
    20: {count: 20, gap: 12.45s, tasks: 8000}
    200: {count: 200, gap: 1.245s, tasks: 80000}
  load: {0.7: 700s, 2: 2000s}
private: $servers.count
public: 0
pools: [{name: private, cores: 128}]
delay: 0s
workload:
  tasks:
    - count: $servers.tasks
      gap: $servers.gap
      runtime: exponential $load
      cores: doubling 1..128
      mix: [{priority: 0}, {priority: 1}, {priority: 9}]
