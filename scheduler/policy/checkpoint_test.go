package policy_test

import (
	"fmt"
	"math"
	"time"

	"github.com/drover-sched/drover/scheduler/policy"
)

func ExampleDaly() {
	const cost, betweenFailures = time.Minute, 2 * time.Hour
	young := math.Sqrt(2 * cost.Seconds() * betweenFailures.Seconds())
	fmt.Printf("%.1f, where Young's approximation gives %.1f\n", policy.Daly(cost, betweenFailures).Seconds(), young)
	fmt.Println(policy.Daly(time.Hour, 20*time.Minute))
	// Output:
	// 889.9, where Young's approximation gives 929.5
	// 20m0s
}
