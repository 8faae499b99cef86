package jobfile

import (
	"errors"

	"github.com/drover-sched/drover/scheduler"
)

func (j *Job) gangSpec() (*scheduler.GangSpec, error) {
	switch {
	case j.Gang != 0:
		return &scheduler.GangSpec{Size: int(j.Gang), Coupling: scheduler.Coupling(j.Coupling), Spread: j.Spread}, nil
	case j.Coupling != "" || j.Spread:
		return nil, errors.New("coupling and spread belong to a gang; give its size, as in --gang 4")
	}
	return nil, nil
}
