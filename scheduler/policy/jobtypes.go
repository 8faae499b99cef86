package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/packing"
)

// Reward returns what a second of a task is worth on servers of some capacity: what
// it declares, or else the part of a server that it takes, times 1, 3 or 9 for the
// priorities up to 0, up to 8 and above.
func Reward(spec *scheduler.Spec, server scheduler.Resources) float64 {
	return cmp.Or(spec.Reward, min(packing.VectorOf(spec.Needs).Share(packing.VectorOf(server)), 1)*worth(spec.Priority))
}

func worth(priority int) float64 {
	switch {
	case priority >= 9:
		return 9
	case priority >= 1:
		return 3
	}
	return 1
}

// jobType is the tasks of one size and reward.
type jobType struct {
	packing.Type
	// serial tells it from every other that the policy has met.
	serial, priority int
	declared         bool
	running, offered int
	lastSeen         scheduler.Time
}

// finest is the smallest part of a server that a rounded size can be.
const finest = 128

// shapes says how large tasks count as.
type shapes struct {
	server  scheduler.Resources
	rounded bool
}

func (s shapes) capacity() packing.Vector {
	if s.rounded {
		return packing.Vector{finest}
	}
	return packing.VectorOf(s.server)
}

// of returns the type of a task that fits a server.
func (s shapes) of(spec *scheduler.Spec) packing.Type {
	size := packing.VectorOf(spec.Needs)
	if s.rounded {
		size = packing.Vector{max(int64(math.Exp2(math.Ceil(math.Log2(size.Share(packing.VectorOf(s.server))*finest)))), 1)}
	}
	return packing.Type{Size: size, Reward: cmp.Or(spec.Reward, size.Share(s.capacity())*worth(spec.Priority))}
}

// before lists types by priority and then by size, both falling.
func (s shapes) before(a, b *jobType) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(b.Size.Share(s.capacity()), a.Size.Share(s.capacity())),
		cmp.Compare(b.Reward, a.Reward), slices.Compare(b.Size[:], a.Size[:]))
}

// parseTypes reads a list such as "8x32GiB@96/64x256GiBx8@900".
func parseTypes(text string) (specs []*scheduler.Spec, err error) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' }) {
		size, reward, _ := strings.Cut(word, "@")
		parts := append(strings.SplitN(size, "x", 3), "0", "0")
		cores, badCores := strconv.Atoi(parts[0])
		memory, badMemory := humanize.ParseBytes(parts[1])
		gpus, badGPUs := strconv.Atoi(parts[2])
		spec := &scheduler.Spec{Needs: scheduler.Resources{Cores: cores, Memory: int64(memory), GPUs: gpus}}
		spec.Reward, err = strconv.ParseFloat(reward, 64)
		spec.SetDefaults()
		if cmp.Or(badCores, badMemory, badGPUs, err, spec.Validate()) != nil || cores < 1 || spec.Reward == 0 {
			return nil, fmt.Errorf("cannot read the type %q; write CORES[xMEMORY[xGPUS]]@REWARD, as in 8x32GiB@96/2@10", word)
		}
		specs = append(specs, spec)
	}
	return specs, nil
}
