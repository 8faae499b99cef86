package emulator

import (
	"github.com/drover-sched/drover/emulator/worker"
	"github.com/drover-sched/drover/scheduler"
)

// command returns what runs the workload's task i or, if it leads a gang, all members.
func (r *replay) command(i int) []string {
	var command []string
	for member := i; member == i || (member < len(r.Tasks) && r.Tasks[member].Member.Follows()); member++ {
		config := r.worker(member)
		config.Witness = r.witness
		if member == i {
			command = workerCommand(r.cluster.fleet.Program(), config)
		} else {
			command = append(append(command, worker.NextRank), config.Args()...)
		}
	}
	return command
}

// tasksOf returns the ids of the tasks that a submission has added.
func tasksOf(id scheduler.TaskID, spec *scheduler.Spec) []scheduler.TaskID {
	if spec.Gang == nil {
		return []scheduler.TaskID{id}
	}
	ids := make([]scheduler.TaskID, spec.Gang.Size)
	for rank := range ids {
		ids[rank] = id + 1 + scheduler.TaskID(rank)
	}
	return ids
}
