# A Kubernetes pod trace on too few nodes, where a pod that cannot start at once is rejected.
# The trace is openb_pod_list_default.csv of Alibaba's cluster-trace-gpu-v2023, and the
# nodes are of its commonest kind.
#   drover simulate examples/experiments/pods.yaml --trace openb_pod_list_default.csv
policies: [no-queue, dra, "dra:sizes=rounded", "dra:spare=0", "dra:sizes=rounded:spare=0"]
baseline: no-queue
metrics: [reward_rate, rejected_pct, moves]
private: 5
public: 0
pools: [{name: private, cores: 96, memory: 384GiB, gpus: 8}]
delay: 0s
workload:
  trace: openb_pod_list_default.csv
  priorities: {Burstable: 1, LS: 9, Guaranteed: 9}
