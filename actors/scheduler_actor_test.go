package actors

import (
	"fmt"
	"testing"

	"github.com/drover-sched/drover/actors/gossip"
	"github.com/drover-sched/drover/scheduler"
)

func TestAServerKeepsNothingOfVMsThatHaveGone(t *testing.T) {
	a := &schedulerActor{server: &server{ledger: newLedger()}, gossip: map[string]gossip.Member{}, contacts: map[scheduler.NodeID]contact{}}
	a.ledger.state.Apply(scheduler.Record{Change: &scheduler.PoolDefined{PoolSpec: scheduler.PoolSpec{ID: scheduler.Private}}})
	a.ledger.state.Apply(scheduler.Record{Change: &scheduler.NodeJoined{Node: "lab", Pool: scheduler.Private}})
	a.note(gossip.Member{Name: "lab"})
	for i := range 100 {
		vm := fmt.Sprint("cloud-", i)
		a.note(gossip.Member{Name: vm, Alive: true})
		a.contacts[scheduler.NodeID(vm)] = contact{}
		a.sendOrders(&batch{released: []scheduler.NodeID{scheduler.NodeID(vm)}})
		a.note(gossip.Member{Name: vm})
	}
	if _, kept := a.gossip["lab"]; !kept || len(a.gossip) != 1 || len(a.contacts) != 0 {
		t.Errorf("it keeps the gossip %v and the contacts %v", a.gossip, a.contacts)
	}
}
