# A program that knows nothing of drover moves twice, and must end with the output
# of an unmoved run. It writes its own checkpoint file when it is told to stop.
private: 2
public: 0
workload:
  tasks:
    - name: sum
      job:
        command: [sh, sum.sh, "60"]
        resume: [sh, sum.sh, "60", --continue]
        inputs: [sum.sh]
        outputs: [result.txt]
        checkpoint: files
        stop_signal: USR1
      compare_lines: ^step
      moves:
        - at: 500ms
        - log: ^step 20$
expect:
  min_moves: 2
