# Moves that are too slow to ignore. Short jobs fill the hosts just before long ones
# arrive, which so begin on rented nodes, and each of those takes seconds to come
# home over a slow link. The summary sets the run beside two predictions: one with
# the measured delays, and one in which moves are instant.
policy: fcfs-fr
private: 4
public: 4
link: 100Mbit
workload:
  speedup: 600
  state: 64MiB
  hot: 256KiB
  tasks:
    - {name: short-a, count: 4, submit: 0h, gap: 1m, runtime: 30m..50m}
    - {name: long-a, count: 4, submit: 12m, gap: 1m, runtime: 3h..3h30m}
    - {name: short-b, count: 4, submit: 4h30m, gap: 1m, runtime: 30m..50m}
    - {name: long-b, count: 4, submit: 4h42m, gap: 1m, runtime: 3h..3h30m}
    - {name: short-c, count: 4, submit: 9h, gap: 1m, runtime: 30m..50m}
    - {name: long-c, count: 4, submit: 9h12m, gap: 1m, runtime: 3h..3h30m}
    - {name: short-d, count: 4, submit: 13h30m, gap: 1m, runtime: 30m..50m}
    - {name: long-d, count: 4, submit: 13h42m, gap: 1m, runtime: 3h..3h30m}
    - {name: short-e, count: 4, submit: 18h, gap: 1m, runtime: 30m..50m}
    - {name: long-e, count: 4, submit: 18h12m, gap: 1m, runtime: 3h..3h30m}
