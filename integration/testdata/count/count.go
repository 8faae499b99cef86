// Count counts into its output and a file, until the file that it is given exists.
package main

import (
	"fmt"
	"io"
	"os"
	"time"
)

func main() {
	lines, err := os.Create("lines")
	if err != nil {
		panic(err)
	}
	for n := 1; ; n++ {
		if _, err := os.Stat(os.Args[1]); err == nil {
			return
		}
		fmt.Fprintln(io.MultiWriter(lines, os.Stdout), n, "on", os.Getenv("DROVER_NODE"))
		time.Sleep(20 * time.Millisecond)
	}
}
