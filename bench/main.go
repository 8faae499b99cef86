//go:build linux

// Command bench runs drover beside its peers and limits, and prints a Markdown
// table of the ratios. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"
)

// A row is one piece of work, and gives one or more lines of the table.
type row struct {
	name string
	run  func(*rig) ([]line, error)
}

var rows = []row{
	{"live-downtime", liveDowntime},
	{"live-16mib", liveLargeHotSet},
	{"live-hash", liveHashTracker},
	{"live-total", liveTotal},
	{"live-inputs", liveOtherInputs},
	{"live-link", liveOverLink},
	{"live-outrun", liveOutrun},
	{"overhead", overhead},
	{"files-total", filesTotal},
	{"files-downtime", filesDowntime},
	{"criu", criuDowntime},
	{"sim-trace", simulateTrace},
	{"sim-scale", simulateAtScale},
	{"short-tasks", shortTasks},
	{"large-server", largeServer},
	{"commands", commands},
	{"idle-agent", idleAgent},
	{"fleet", largeFleet},
}

// helpers are the parts that this program plays when it starts itself.
var helpers = map[string]func(args []string) error{remoteVerb: remote, workVerb: work}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	var err error
	if len(os.Args) > 1 && helpers[os.Args[1]] != nil {
		err = helpers[os.Args[1]](os.Args[2:])
	} else {
		err = run()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run() error {
	r := &rig{}
	pattern := flag.String("rows", "", "run only the rows whose names match this `REGEX`")
	list := flag.Bool("list", false, "print the names of the rows, and run none")
	flag.BoolVar(&r.quick, "quick", false, "use small inputs and few repetitions: a check of the rows, not a measurement")
	flag.StringVar(&r.drover, "drover", "", "measure the binary at this `PATH` (default one built from this tree)")
	flag.StringVar(&r.trace, "trace", "", "the hybrid trace, an SWF `FILE` (default $DROVER_DATA/hybrid/tasks.swf)")
	flag.Parse()
	if data := os.Getenv("DROVER_DATA"); r.trace == "" && data != "" {
		r.trace = filepath.Join(data, "hybrid", "tasks.swf")
	}
	selected, err := selectRows(*pattern)
	switch {
	case err != nil:
		return err
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; choose rows with -rows", flag.Arg(0))
	case *list:
		for _, row := range selected {
			fmt.Println(row.name)
		}
		return nil
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := r.open(ctx); err != nil {
		return err
	}
	defer r.close()
	fmt.Printf("%s\n\n%s\n", r.describe(), tableHeader)
	var failures []error
	for _, row := range selected {
		began := time.Now()
		lines, err := r.within(ctx, row)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			lines = append(lines, line{work: "`" + row.name + "`", ours: reading{err: err}})
		}
		for _, l := range lines {
			fmt.Println(l)
			if err := l.failure(); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", row.name, err))
			}
		}
		log.Printf("%s took %v", row.name, time.Since(began).Round(time.Second))
	}
	return errors.Join(failures...)
}

func selectRows(pattern string) ([]row, error) {
	matcher, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-rows: %w", err)
	}
	selected := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !matcher.MatchString(r.name) })
	if len(selected) == 0 {
		return nil, fmt.Errorf("no row matches %q; -list prints their names", pattern)
	}
	return selected, nil
}
