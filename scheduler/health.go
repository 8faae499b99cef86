package scheduler

import (
	"fmt"
	"time"
)

// A node is set aside once this many tasks in a row have failed on it this fast.
const (
	failureStreak = 5
	quickFailure  = 10 * time.Second
)

// rememberedPrograms bounds the memory of a server that sees ever new scripts.
const rememberedPrograms = 10_000

// health tells a broken node from a broken program: only failures of a program
// that succeeds elsewhere are held against a node.
type health struct {
	streak map[*Node]int
	worked map[program]*Node // the node on which each program last succeeded
}

// program is what tasks must share for one's success to vouch for the others. A
// shell or an interpreter alone says nothing, so the script's origins count too.
type program struct{ name, script, inputs, cwd string }

func programOf(spec *Spec) program {
	p := program{name: spec.Command[0], inputs: spec.Inputs, cwd: spec.Cwd}
	if len(spec.Command) > 2 && spec.Command[1] == "-c" {
		p.script = spec.Command[2]
	}
	return p
}

func newHealth() health { return health{map[*Node]int{}, map[program]*Node{}} }

// judgeNode keeps a node that fails task after task from emptying the queue.
func (c *Core) judgeNode(run *Run, end *Finished) {
	spec, n := run.Task.Spec, run.Node
	if len(spec.Command) == 0 {
		return
	}
	h, program := c.health, programOf(spec)
	if end.Outcome == Succeeded {
		if len(h.worked) >= rememberedPrograms {
			clear(h.worked)
		}
		h.worked[program] = n
	}
	if end.Outcome != Failed || end.Exit.Ran > quickFailure {
		delete(h.streak, n)
		return
	}
	h.streak[n]++
	witness := h.worked[program]
	if h.streak[n] < failureStreak || witness == nil || witness == n || h.streak[witness] > 0 || n.Closed != nil {
		return
	}
	why := fmt.Sprintf("%d tasks in a row failed within %s, though %s works on %s; the last: %s", h.streak[n], quickFailure, program.name, witness.ID, end.Why)
	delete(h.streak, n)
	c.close(n, &NodeClosed{Node: n.ID, ThisBoot: true, Why: why})
}
