package policy

import (
	"reflect"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// advert offers cores one, two and three hops away.
func advert(name string, linkRate float64, cores ...int) *scheduler.Advertised {
	n := scheduler.Neighbour{Name: name, Cluster: scheduler.ClusterID(name), LinkRate: linkRate}
	for hops, free := range cores {
		n.Rooms = append(n.Rooms, scheduler.Room{Route: []scheduler.ClusterID{"p", "q"}[:hops], Cores: free})
	}
	return &scheduler.Advertised{Neighbour: n}
}

func peerOf(t *scheduler.Task) string {
	if t.Away == nil {
		return "none"
	}
	return t.Away.Peer
}

func TestP2PWeighsRoomByHopsAndTransfer(t *testing.T) {
	for linkRate, want := range map[float64]string{0: "Y", 10: "X"} {
		d := newDesk(t, "p2p", 1)
		d.step(advert("X", 0, 2, 0, 8), advert("Y", linkRate, 3, 4, 0))
		spec := scheduler.Spec{Estimate: 100 * time.Second, InputBytes: 1000}
		if local, sent := d.submit(spec), d.submit(spec); local.Run == nil || peerOf(sent) != want {
			t.Errorf("the first task is %s and the second went to %s, want %s", local.Status(), peerOf(sent), want)
		}
	}
}

func TestP2PSendsNoMoreThanWasAdvertised(t *testing.T) {
	d := newDesk(t, "p2p", 0)
	tied, first, second := d.submit(scheduler.Spec{Cwd: "/lab"}), d.submit(scheduler.Spec{}), d.submit(scheduler.Spec{})
	d.step(advert("X", 0, 1))
	if got := peerOf(tied) + peerOf(first) + peerOf(second); got != "noneXnone" {
		t.Error(got)
	}
}

func TestP2PNeverRevisitsOrExceedsItsHops(t *testing.T) {
	d := newDesk(t, "p2p", 0)
	d.step(advert("X", 0, 9))
	for want, route := range map[string][][]scheduler.Hop{
		"X":    {{{Cluster: "a", Task: 1}, {Cluster: "b", Task: 1}}},
		"none": {{{Cluster: "X", Task: 2}}, {{Cluster: "a", Task: 3}, {Cluster: "b", Task: 3}, {Cluster: "c", Task: 3}}},
	} {
		for _, route := range route {
			if got := peerOf(d.submit(scheduler.Spec{Route: route})); got != want {
				t.Errorf("after %v it went to %s", route, got)
			}
		}
	}
}

func TestAdvertLeavesOutRoutesThroughItsRecipient(t *testing.T) {
	d := newDesk(t, "p2p", 2)
	ask := &scheduler.Advertise{To: "p"}
	d.step(advert("X", 0, 3, 4, 5), advert("p", 0, 6), ask)
	if want := []scheduler.Room{{Cores: 2}, {Route: []scheduler.ClusterID{"X"}, Cores: 3}}; !reflect.DeepEqual(ask.Rooms, want) {
		t.Errorf("rooms = %v", ask.Rooms)
	}
}

func TestExactlyOneClusterOwnsAForwardedTask(t *testing.T) {
	home, peer := newDesk(t, "p2p", 0), newDesk(t, "fcfs", 1)
	home.step(advert("X", 0, 1))
	spec, _ := home.submit(scheduler.Spec{}).Abroad("home")
	first := peer.submit(*spec).ID
	home.failOver()
	peer.failOver()
	home.say("1")
	task := home.core.State().Task(1)
	if again := peer.submit(*spec).ID; again != first || task.Status() != "forwarded" {
		t.Fatalf("the peer has it as %d and %d, and at home it is %s", first, again, task.Status())
	}
	if home.step(&scheduler.Cancel{ID: 1}); task.End != nil {
		t.Fatal("cancelled while the peer may run it")
	}
	home.step(&scheduler.PeerSaid{Task: 1, Peer: "X", Remote: first, End: &scheduler.Finished{Outcome: scheduler.Succeeded}})
	home.holds("succeeded")
}

func TestRefusedTaskComesHome(t *testing.T) {
	d := newDesk(t, "p2p", 0)
	d.step(advert("X", 0, 5))
	task := d.submit(scheduler.Spec{})
	d.step(&scheduler.PeerSaid{Task: task.ID, Peer: "X", Refusal: "no"}, advert("X", 0, 5))
	if d.say("1"); task.Run == nil {
		t.Errorf("it is %s", task.Status())
	}
}

func TestATaskGoesAbroadWithoutWhatItWaitedFor(t *testing.T) {
	task := scheduler.Task{ID: 2, Spec: &scheduler.Spec{After: []scheduler.TaskID{1}, Transfers: []time.Duration{time.Second}}}
	task.Spec.SetDefaults()
	if spec, _ := task.Abroad("home"); spec.Validate() != nil {
		t.Errorf("the peer would refuse it: %v", spec.Validate())
	}
}
