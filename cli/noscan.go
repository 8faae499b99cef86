package cli

import _ "github.com/drover-sched/drover/emulator/fleet/noscan" // a quicker start
