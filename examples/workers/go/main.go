// This movable program finds the number below a limit whose Collatz sequence is
// longest.
//
//	go build -o collatz ./examples/workers/go
//	drover submit --checkpoint live --input collatz -- ./collatz 100000000
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/drover-sched/drover/checkpoint"
)

// search is all that the program needs to continue. It starts out zeroed.
type search struct{ tried, best, bestSteps uint64 }

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: collatz LIMIT")
	}
	limit, err := strconv.ParseUint(os.Args[1], 10, 32)
	if err != nil {
		log.Fatal(err)
	}

	w, s, err := checkpoint.OpenAs[search]()
	if err != nil {
		log.Fatal(err)
	}
	if w.Resumed() {
		fmt.Println("resumed after", s.tried)
	}
	for s.tried+1 < limit {
		s.tried++
		if n := steps(s.tried); n > s.bestSteps {
			s.best, s.bestSteps = s.tried, n
		}
		w.Safepoint()
	}
	fmt.Println(s.best, "takes", s.bestSteps, "steps")
}

func steps(n uint64) (count uint64) {
	for ; n != 1; count++ {
		if n%2 == 0 {
			n /= 2
		} else {
			n = 3*n + 1
		}
	}
	return count
}
