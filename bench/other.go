//go:build !linux

package main

import "log"

func main() { log.Fatal("the benchmarks run agents, which need Linux") }
