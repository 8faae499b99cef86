package guard

import "time"

// clockTick is the unit of the times in /proc, on every architecture that agents run on.
const clockTick = 10 * time.Millisecond

// CPU returns the processor time that the task's first process and its
// descendants have used, those that they have waited for included.
func (p *Process) CPU() (used time.Duration) {
	root := p.PID()
	if root == 0 {
		return 0
	}
	for _, pid := range append(descendants(root), root) {
		used += time.Duration(readStat(pid).ticks) * clockTick
	}
	return used
}
