version: "2"

run:
  build-tags: [browser, docker, packages, realdata]

formatters:
  enable: [gofmt]

linters:
  enable: [copyloopvar, depguard, errorlint, intrange, misspell, nolintlint, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Each folder may import only the ones above it in docs/architecture.md.
    depguard:
      rules:
        scheduler:
          files: ["**/scheduler/**", "!$test"]
          list-mode: lax
          allow: [github.com/drover-sched/drover/scheduler]
          deny:
            - {pkg: github.com/drover-sched/drover/, desc: the core imports nothing of ours}
            - {pkg: os, desc: the core does no I/O}
            - {pkg: net, desc: the core does no I/O}
        checkpoint:
          files: ["**/checkpoint/**", "!$test"]
          list-mode: lax
          allow: [github.com/drover-sched/drover/checkpoint]
          deny:
            - {pkg: github.com/drover-sched/drover/, desc: checkpoint imports nothing of ours}
        worker-library:
          files: ["**/checkpoint/*.go", "**/checkpoint/control/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys, github.com/drover-sched/drover/checkpoint/control]
        agent:
          files: ["**/agent/**", "!$test"]
          deny:
            - {pkg: github.com/drover-sched/drover/actors, desc: the agent knows nothing of actors}
            - {pkg: github.com/drover-sched/drover/emulator, desc: the agent knows nothing of experiments}
        actors:
          files: ["**/actors/**", "!$test"]
          deny:
            - {pkg: github.com/drover-sched/drover/emulator, desc: a cluster knows nothing of experiments}
