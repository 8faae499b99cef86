package chaos

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/fleet/link"
	"github.com/drover-sched/drover/emulator/scenario"
)

// defaultLeases is how many leases a fault lasts that must end and does not say when.
const defaultLeases = 2

// blow is a strike on one victim.
type blow struct {
	check.Fault
	machine string
	// undo, unless it is nil, follows hit when the blow has lasted.
	hit, undo func() error
	lasts     time.Duration
	// marks, if set, holds the machine meanwhile.
	marks map[string]bool
}

func (in *Injector) newBlow(s scenario.Strike, c cast) *blow {
	return &blow{
		Fault: check.Fault{Kind: string(s.Kind), During: c.phase},
		lasts: cmp.Or(in.experiment.RealTime(s.Lasts), defaultLeases*in.experiment.Lease),
	}
}

func (in *Injector) onMachine(b *blow, s scenario.Strike, v victim) {
	powerOff := func() error {
		v.Kill()
		return nil
	}
	powerOn := func(wipe bool) func() error {
		return func() error { return v.Restart(fleet.Reboot{WipeDisk: wipe}) }
	}
	reclaim := func() error {
		in.Fleet.Reclaim(v.name)
		return nil
	}
	if s.LoseDisk {
		b.Detail = "its disk is lost"
	}
	b.marks = in.out
	switch s.Kind {
	case scenario.KillAgent, scenario.KillServer:
		b.hit, b.undo, b.lasts = v.KillProgram, v.RestartProgram, in.experiment.RealTime(s.Lasts)
	case scenario.Restart:
		b.hit, b.undo, b.lasts = powerOff, powerOn(s.LoseDisk), in.experiment.RealTime(s.Lasts)
	case scenario.KillNode, scenario.Wave:
		if b.hit = powerOff; s.Kind == scenario.Wave && v.leased {
			b.hit = reclaim
		} else if s.Lasts > 0 {
			b.undo = powerOn(s.LoseDisk)
		}
	case scenario.Freeze:
		b.hit, b.undo, b.Unfences = v.Freeze, v.Thaw, v.name != ""
	case scenario.SpotNotice:
		// Nothing would lease an owned node's successor, so it returns as a new one.
		if b.hit, b.undo = v.GiveNotice, powerOn(true); v.leased {
			b.undo = reclaim
		}
	case scenario.FullDisk:
		b.hit, b.undo, b.marks = v.FillDisk, v.FreeDisk, in.full
	case scenario.KillWorker:
		b.Task, b.marks = v.tasks[max(s.Pick(len(v.tasks)), 0)], nil
		b.hit = func() error { return v.KillWorker(b.Task) }
	case scenario.DamageCheckpoint:
		b.Task, b.marks, b.Damages = v.kept[max(s.Pick(len(v.kept)), 0)], nil, true
		b.hit = func() error { return v.DamageCheckpoint(b.Task) }
	}
}

func (in *Injector) onNetwork(b *blow, s scenario.Strike, c cast, near fleet.Set) ([]*blow, error) {
	far, name, err := in.peer(b, s, c, near)
	if err != nil {
		return nil, err
	}
	how := "from " + name
	switch {
	case s.Kind == scenario.SlowLink:
		how = fmt.Sprintf("to %s: rate %s, delay %s, loss %.2g%%", name, s.Rate, s.Delay, 100*s.Loss)
	case s.OneWay:
		how = "one way, to " + name
	}
	b.Detail = strings.TrimSpace(b.Detail + " " + how)
	var heal func()
	b.hit = func() (err error) {
		switch {
		case s.Kind == scenario.SlowLink:
			heal, err = in.Fleet.Shape(near, far, link.Shape{BytesPerSecond: float64(s.Rate), RTT: 2 * s.Delay.Std(), Loss: s.Loss})
		case s.OneWay:
			heal, err = in.Fleet.Cut(near, far)
		default:
			heal, err = in.Fleet.Partition(near, far)
		}
		return err
	}
	b.undo = func() error {
		heal()
		return nil
	}
	return []*blow{b}, nil
}
