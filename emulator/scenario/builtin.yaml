# A working day in a lab with four hosts. Three times, short jobs have filled the
# hosts just before long ones arrive, which so begin on rented nodes.
policy: fcfs-fr
private: 4
public: 8
workload:
  speedup: 1200
  state: 16MiB
  hot: 256KiB
  tasks:
    - {name: build, count: 4, submit: 0m, gap: 1m, runtime: 20m..45m}
    - {name: train, count: 4, submit: 10m, gap: 1m, runtime: 2h..2h20m}
    - {name: plot, count: 3, submit: 18m, gap: 3m, runtime: 15m..40m}

    - {name: align, count: 4, submit: 2h45m, gap: 1m, runtime: 20m..45m}
    - {name: fold, count: 4, submit: 2h55m, gap: 1m, runtime: 2h..2h20m}
    - {name: score, count: 4, submit: 3h03m, gap: 2m, runtime: 15m..40m}

    - {name: mesh, count: 4, submit: 5h30m, gap: 1m, runtime: 20m..45m}
    - {name: solve, count: 4, submit: 5h40m, gap: 1m, runtime: 2h..2h30m}
    - {name: render, count: 3, submit: 5h48m, gap: 3m, runtime: 15m..40m}
