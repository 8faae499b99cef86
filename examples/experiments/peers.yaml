# Peer clusters: a ring of six with ten slots each, offered 16, 8, 8, 2, 2 and 2.
# A task that can neither start nor be forwarded is dropped.
#   drover simulate examples/experiments/peers.yaml
policies: ["p2p:full=reject:hops=0", "p2p:full=reject:to=random", "p2p:full=reject"]
seeds: 20
metrics: [completed_pct, hops]
private: 10
public: 0
peers: {a: [f, b], b: [a, c], c: [b, d], d: [c, e], e: [d, f], f: [e, a]}
workload:
  tasks:
    - count: 5000
      gap: 15.789s # 600 s / 38 slots
      runtime: exponential 600s
      mix:
        - {cluster: a, weight: 16}
        - {cluster: b, weight: 8}
        - {cluster: c, weight: 8}
        - {cluster: d, weight: 2}
        - {cluster: e, weight: 2}
        - {cluster: f, weight: 2}
