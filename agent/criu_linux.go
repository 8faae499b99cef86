package agent

import "github.com/drover-sched/drover/checkpoint/criu"

var checkCRIU = criu.Check
