package actors

import (
	"fmt"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/wire"
	"github.com/drover-sched/drover/scheduler"
)

// The names under which the two kinds of actor can be reached from outside.
const (
	schedulerName = "scheduler"
	nodeName      = "node"
)

// reportMessage goes from a node to the scheduler.
type reportMessage struct {
	scheduler.Report
	ReplyTo string `json:"reply_to"`
	// LoadAverage is for display. It goes here and not by gossip, which would tell every node.
	LoadAverage *float64 `json:"load_average,omitempty"`
}

// ordersMessage goes from the scheduler to a node.
type ordersMessage struct {
	scheduler.Orders
	From string `json:"from"`
	// Nodes is the size of the cluster, which sets the pace of gossip.
	Nodes int `json:"nodes"`
	// Servers are those of which a majority must get a log or a result.
	Servers []api.Server `json:"servers"`
}

// refusalMessage answers a report that the scheduler does not accept.
type refusalMessage struct {
	Boot scheduler.Boot `json:"boot"`
	Why  string         `json:"why"`
}

var (
	toServers = wire.Types{"report": reportMessage{}}
	toNodes   = wire.Types{"orders": ordersMessage{}, "refusal": refusalMessage{}}
)

// gossipBoot is a boot id as gossip carries it.
func gossipBoot(boot scheduler.Boot) string { return fmt.Sprintf("%s/%d", boot.Disk, boot.Life) }
