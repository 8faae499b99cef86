// Command drover runs batch tasks on a lab's hosts, bursts to rented VMs, and
// moves running tasks home. It also emulates and simulates such clusters.
package main

import "github.com/drover-sched/drover/cli"

func main() { cli.Main() }
