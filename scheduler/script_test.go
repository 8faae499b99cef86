package scheduler_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

// TestScripts runs the text scenarios in testdata: events above the dashes, changes
// below. After `go test -rewrite`, read the diff.
//
// Each line is an event, and the lines of one block are the steps of a story:
//
//	pool NAME [lease=10s] [min= max= cores= price= cap= ...]
//	at TIME                                 let time pass; nodes that are not silent renew
//	node NAME [pool= cores= gpus= life= disk= term= notice= trouble= unfit=] [TASK.EPOCH:STATE[:DETAIL]]...
//	silent NAME, restart, extend TIME       a node, the server
//	submit [mode= loss= cores= gpus= after= array= gang= coupling= retries= ...]
//	cancel ID, move ID NODE, drain NODE, undrain NODE, forget, dead NODE, vm-failed NODE, vm-gone NODE
//	orders NODE, why ID                     look without changing
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := newScript(t)
		datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string {
			s.out.Reset()
			for line := range strings.Lines(d.Input) {
				s.run(strings.Fields(line))
			}
			return cmp.Or(s.out.String(), "nothing\n")
		})
	})
}

type script struct {
	t       *testing.T
	core    *scheduler.Core
	now     scheduler.Time
	history []scheduler.Record
	reports map[string]*scheduler.Report
	talking []string
	out     strings.Builder
}

func newScript(t *testing.T) *script {
	s := &script{t: t, reports: map[string]*scheduler.Report{}}
	s.restart()
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// restart makes a new leader from the history as it was stored.
func (s *script) restart() {
	var stored []scheduler.Record
	if err := json.Unmarshal(must(json.Marshal(s.history)), &stored); err != nil || !reflect.DeepEqual(stored, s.history) {
		s.t.Fatalf("the history does not survive JSON: %v", err)
	}
	s.core = scheduler.NewCore(must(scheduler.Replay(stored)), must(policy.New("fcfs-fr", policy.Options{})))
	s.step(&scheduler.Lead{})
}

func (s *script) step(events ...scheduler.Event) {
	for _, record := range s.core.Step(s.now, events...) {
		s.history = append(s.history, record)
		if line := describe(record); line != "" {
			fmt.Fprintln(&s.out, line)
		}
	}
	for _, event := range events {
		if answer := reflect.ValueOf(event).Elem().FieldByName("Err"); answer.IsValid() && !answer.IsNil() {
			fmt.Fprintln(&s.out, "refused:", answer)
		}
	}
}

// describe gives a record's kind, subject and reason.
func describe(record scheduler.Record) string {
	var subject, detail, why any
	switch c := record.Change.(type) {
	case *scheduler.PoolDefined, *scheduler.LeaderElected, *scheduler.Submitted:
		return ""
	case *scheduler.Assigned:
		subject, detail = c.RunID, "on "+c.Place.Lead()
	case *scheduler.MoveGranted:
		subject, detail = c.RunID, c.From+" to "+c.To.Lead()
	case *scheduler.Started:
		if subject = c.RunID; c.From != nil {
			detail = "from " + c.From.String()
		}
	case *scheduler.Interrupted:
		subject, detail, why = c.RunID, c.Cause, c.Why
	case *scheduler.Finished:
		subject, detail, why = c.RunID, c.Outcome, c.Why
	case *scheduler.CheckpointStored:
		subject, detail = c.ID, "on "+c.Keeper
	case *scheduler.KeeperChosen:
		subject, detail = c.RunID, c.Keeper
	default:
		change := reflect.ValueOf(c).Elem()
		for _, name := range []string{"For", "Node", "Task", "RunID"} {
			if field := change.FieldByName(name); field.IsValid() {
				subject = field.Interface()
			}
		}
		if field := change.FieldByName("Why"); field.IsValid() {
			why = field.Interface()
		}
	}
	line := fmt.Sprint(record.Kind(), " ", subject)
	if detail != nil {
		line += fmt.Sprint(" ", detail)
	}
	if why != nil && why != "" {
		line += fmt.Sprint(": ", why)
	}
	return line
}

// options are the KEY=VALUE words of a line.
type options map[string]string

func (o options) int(key string, unset int) int {
	return must(strconv.Atoi(cmp.Or(o[key], strconv.Itoa(unset))))
}

func (o options) duration(key, unset string) time.Duration {
	return must(time.ParseDuration(cmp.Or(o[key], unset)))
}

func (s *script) run(line []string) {
	var words []string
	opts := options{}
	for _, word := range line[1:] {
		if key, value, ok := strings.Cut(word, "="); ok {
			opts[key] = value
		} else {
			words = append(words, word)
		}
	}
	task := func() scheduler.TaskID { return scheduler.TaskID(must(strconv.Atoi(words[0]))) }
	node := func() scheduler.NodeID { return scheduler.NodeID(words[len(words)-1]) }

	switch state := s.core.State(); line[0] {
	case "pool":
		s.step(&scheduler.DefinePool{PoolSpec: poolSpec(words[0], opts)})
	case "at":
		s.wait(scheduler.Time(must(time.ParseDuration(words[0]))))
	case "node":
		s.report(words[0], opts, words[1:])
	case "silent":
		s.talking = slices.DeleteFunc(s.talking, func(name string) bool { return name == words[0] })
	case "restart":
		s.restart()
	case "extend":
		s.step(&scheduler.ExtendLeases{For: must(time.ParseDuration(words[0]))})
	case "submit":
		s.step(submission(opts))
	case "cancel":
		s.step(&scheduler.Cancel{ID: task()})
	case "move":
		s.step(&scheduler.MoveTask{Task: task(), To: node()})
	case "drain", "undrain":
		s.step(&scheduler.Drain{Node: node(), Undo: line[0] == "undrain"})
	case "forget":
		s.step(&scheduler.Forget{Before: s.now})
	case "dead":
		s.step(&scheduler.Gossip{Node: node(), Boot: state.Node(node()).Boot, Dead: true})
	case "vm-failed":
		s.step(&scheduler.VMFailed{Node: node(), Why: "no capacity"})
	case "vm-gone":
		s.step(&scheduler.VMGone{Node: node()})
	case "why":
		fmt.Fprintf(&s.out, "%s: %s\n", state.Task(task()).Status(), state.Why(state.Task(task()), s.now))
	case "orders":
		s.orders(state.Node(node()))
	default:
		s.t.Fatalf("unknown event %q", line[0])
	}
}

func (s *script) wait(until scheduler.Time) {
	for s.now < until {
		s.now = min(until, s.now.Add(time.Second))
		var renewals []scheduler.Event
		for _, name := range s.talking {
			renewal := *s.reports[name]
			renewal.Term = s.core.State().Term
			renewals = append(renewals, &scheduler.Heard{Report: &renewal})
		}
		s.step(renewals...)
	}
}

func poolSpec(name string, o options) scheduler.PoolSpec {
	spec := scheduler.PoolSpec{ID: scheduler.PoolID(name), Rented: name != "private", Lease: o.duration("lease", "10s")}
	if o["max"] != "" {
		spec.Price = &scheduler.Price{PerHour: float64(o.int("price", 1))}
		spec.VMs = &scheduler.VMSpec{
			Host: scheduler.Host{Capacity: scheduler.Resources{Cores: o.int("cores", 1)}, Speed: 1},
			Min:  o.int("min", 0), Max: o.int("max", 0), Spares: o.int("spares", 0), SpendingCap: float64(o.int("cap", 0)),
			Linger: o.duration("linger", "0s"), JoinTimeout: o.duration("timeout", "0s"),
		}
	}
	return spec
}

func submission(o options) *scheduler.Submit {
	spec := &scheduler.Spec{
		Command: []string{"work"}, Mode: scheduler.Mode(o["mode"]), OnNodeLoss: scheduler.Recovery(o["loss"]),
		Needs:   scheduler.Resources{Cores: o.int("cores", 1), GPUs: o.int("gpus", 0)},
		Retries: o.int("retries", 0), Priority: o.int("priority", 0), TimeLimit: o.duration("time", "0s"),
	}
	if size := o.int("gang", 0); size > 0 {
		spec.Gang = &scheduler.GangSpec{Size: size, Coupling: scheduler.Coupling(o["coupling"])}
	}
	spec.SetDefaults()
	if o["after"] != "" {
		spec.After = []scheduler.TaskID{scheduler.TaskID(o.int("after", 0))}
	}
	event := &scheduler.Submit{Spec: spec}
	if size := o.int("array", 0); size > 0 {
		event.Array = &scheduler.ArraySpec{Members: make([]scheduler.Member, size), MaxFailures: o.int("failures", 0)}
	}
	return event
}

var runPattern = regexp.MustCompile(`^(\d+)\.(\d+):([a-z]+)(?::([a-z-]+)/?([^@]*)@?(.*))?$`)

// report has a node speak. It keeps what it said of itself before, and not of its runs.
func (s *script) report(name string, o options, runs []string) {
	r := scheduler.Report{Node: scheduler.NodeID(name), Pool: scheduler.Private, Boot: scheduler.Boot{Disk: "first", Life: 1}}
	r.Host = scheduler.Host{Capacity: scheduler.Resources{Cores: 1}, Speed: 1}
	if before := s.reports[name]; before != nil {
		r = *before
	}
	r.Pool, r.Notice, r.Unfit = cmp.Or(scheduler.PoolID(o["pool"]), r.Pool), o["notice"], o["unfit"]
	r.Trouble = o["trouble"]
	r.Host.Capacity = scheduler.Resources{Cores: o.int("cores", r.Host.Capacity.Cores), GPUs: o.int("gpus", r.Host.Capacity.GPUs)}
	r.Boot = scheduler.Boot{Disk: cmp.Or(o["disk"], r.Boot.Disk), Life: uint64(o.int("life", int(r.Boot.Life)))}
	r.Term, r.Runs = uint64(o.int("term", int(s.core.State().Term))), nil
	for _, run := range runs {
		r.Runs = append(r.Runs, runReport(runPattern.FindStringSubmatch(run)))
	}
	heard := &scheduler.Heard{Report: &r}
	if s.step(heard); heard.Err != nil {
		return
	}
	quiet := r
	quiet.Runs = nil
	if s.reports[name] = &quiet; !slices.Contains(s.talking, name) {
		s.talking = append(s.talking, name)
	}
}

func runReport(match []string) scheduler.RunReport {
	number := func(text string) uint64 { return must(strconv.ParseUint(text, 10, 64)) }
	id := scheduler.RunID{Task: scheduler.TaskID(number(match[1])), Epoch: scheduler.Epoch(number(match[2]))}
	r := scheduler.RunReport{RunID: id, State: scheduler.RunState(match[3]), Why: "it said so"}
	if r.State == scheduler.RunExited {
		r.Exit = &scheduler.Exit{}
	}
	switch detail, value := match[4], match[5]; detail {
	case "code":
		r.Exit.Code = int(number(value))
	case "limit":
		r.Exit.Limit = scheduler.Limit(value)
	case "failed-move":
		r.FailedMove = scheduler.Epoch(number(value))
	case "failed-park":
		r.FailedPark, r.FailedKeeper = int(number(value)), scheduler.NodeID(match[6])
	case "wants-keeper":
		r.WantsKeeper = true
	case "failed-keeper":
		r.WantsKeeper, r.FailedKeeper = true, scheduler.NodeID(value)
	case "saved":
		r.Saved = &scheduler.Generation{ID: scheduler.GenerationID{RunID: id, Number: number(value)}, Keeper: scheduler.NodeID(match[6])}
	case "from":
		epoch, n, _ := strings.Cut(value, ".")
		r.From = &scheduler.GenerationID{RunID: scheduler.RunID{Task: id.Task, Epoch: scheduler.Epoch(number(epoch))}, Number: number(n)}
	}
	return r
}

func (s *script) orders(n *scheduler.Node) {
	orders := s.core.State().Orders(n, func(scheduler.RunID) scheduler.Ticket { return "" })
	var parts []string
	for _, order := range orders.Runs {
		part := fmt.Sprint(order.Goal, " ", order.RunID)
		for _, from := range order.Restore {
			part += fmt.Sprintf(" from %s@%s", from.ID, from.Keeper.Node)
		}
		if order.Devices != nil {
			part += fmt.Sprint(" gpus ", order.Devices)
		}
		if order.TimeLeft > 0 {
			part += fmt.Sprint(" within ", order.TimeLeft)
		}
		parts = append(parts, part)
	}
	for _, keep := range orders.Keep {
		parts = append(parts, fmt.Sprint("keep ", keep.Generations))
	}
	fmt.Fprintf(&s.out, "%s is to: %s\n", n.ID, cmp.Or(strings.Join(parts, ", "), "do nothing"))
}
