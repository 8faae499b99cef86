# The example worker moves live between containers of its own image, which has no
# shell and does not run as root. Build that first, from the top of the repository:
#
#   CGO_ENABLED=0 go build -o examples/workers/go/collatz ./examples/workers/go
#   docker build -t collatz examples/workers/go
image: collatz
private: 3
public: 0
workload:
  tasks:
    - name: collatz
      job:
        command: [/collatz, "30000000"]
        checkpoint: live
      compare_lines: takes
      moves:
        - at: 500ms
        - log: ^resumed
expect:
  min_moves: 2
