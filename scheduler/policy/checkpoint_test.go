package policy_test

import (
	"fmt"
	"time"

	"github.com/drover-sched/drover/scheduler/policy"
)

func ExampleDaly() {
	fmt.Printf("%.1f\n", policy.Daly(time.Minute, 2*time.Hour).Seconds())
	fmt.Println(policy.Daly(time.Hour, 20*time.Minute))
	// Output:
	// 889.9
	// 20m0s
}
