package gossip

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/drover-sched/drover/actors/credential"
)

const lease = 3 * time.Second

var key = credential.New().Derive(credential.Node)

// cluster is ten members on a fake network and a fake clock. Member 0 is the seed.
type cluster struct {
	t *testing.T
	network
	members []*member

	seedMu sync.Mutex
	seed   string
}

type member struct {
	*Gossip
	self Member
	port *port

	mu      sync.Mutex
	reports []Member
}

func simulate(t *testing.T, scenario func(*testing.T, *cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{t: t, network: network{ports: map[string]*port{}}, members: make([]*member, 10), seed: addressAt(0)}
		t.Cleanup(func() { time.Sleep(time.Minute) }) // for memberlist's last timers
		for i := range c.members {
			c.boot(i, "first", addressAt(i))
		}
		c.agreeWithin(3*lease, c.members)
		scenario(t, c)
	})
}

func addressAt(i int) string { return "127.0.0.1:" + strconv.Itoa(1000+i) }

func (c *cluster) seeds() []string {
	c.seedMu.Lock()
	defer c.seedMu.Unlock()
	return []string{c.seed}
}

func (c *cluster) boot(i int, boot, address string) {
	time.Sleep(time.Millisecond)
	m := &member{self: Member{Name: "node" + strconv.Itoa(i), Boot: boot, Alive: true}, port: c.attach(address)}
	var err error
	m.Gossip, err = Start(Config{
		Name: m.self.Name, Boot: boot, Bind: address, Key: key, Lease: lease, Size: len(c.members),
		Seeds: c.seeds, transport: m.port,
		OnChange: func(change Member) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.reports = append(m.reports, change)
		},
	})
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(m.Close)
	c.members[i] = m
}

// kill ends a member without a farewell.
func (m *member) kill() {
	_ = m.port.Shutdown()
	go m.Close()
}

// deaths returns "name/boot" for each death that the member has reported.
func (m *member) deaths() (deaths []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, report := range m.reports {
		if !report.Alive {
			deaths = append(deaths, report.Name+"/"+report.Boot)
		}
	}
	return deaths
}

// agreeWithin waits until each of the group sees exactly the group.
func (c *cluster) agreeWithin(limit time.Duration, group []*member) {
	c.t.Helper()
	var want []Member
	for _, m := range group {
		want = append(want, m.self)
	}
	deadline := time.Now().Add(limit)
	for _, m := range group {
		for !slices.Equal(m.Members(), want) {
			if time.Now().After(deadline) {
				c.t.Fatalf("after %v, %s sees %v", limit, m.self.Name, m.Members())
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func TestADeathIsReportedOnce(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		c.members[9].kill()
		c.agreeWithin(3*lease, c.members[:9])
		c.members[8].Close()
		c.agreeWithin(3*lease, c.members[:8])
		for _, m := range c.members[:8] {
			if got := m.deaths(); !slices.Equal(got, []string{"node9/first", "node8/first"}) {
				t.Errorf("%s reported %v", m.self.Name, got)
			}
		}
	})
}

func TestAOneWayCutBuriesNoHealthyMember(t *testing.T) {
	victim := addressAt(9)
	for name, cut := range map[string]func(from, to string) bool{
		"deaf": func(from, to string) bool { return to == victim && from != victim },
		"mute": func(from, to string) bool { return from == victim && to != victim },
	} {
		// The short cuts end while the victim is still spreading its verdicts.
		for _, length := range []time.Duration{7 * time.Second, 10 * time.Second, 15 * time.Second, time.Minute} {
			t.Run(fmt.Sprint(name, length), func(t *testing.T) {
				simulate(t, func(t *testing.T, c *cluster) {
					c.setCut(cut)
					time.Sleep(length)
					c.setCut(nil)
					time.Sleep(2 * lease)
					c.agreeWithin(5*lease, c.members)
					for _, m := range c.members[:9] {
						if got := m.deaths(); slices.ContainsFunc(got, func(dead string) bool { return dead != "node9/first" }) {
							t.Errorf("%s reported %v", m.self.Name, got)
						}
					}
				})
			})
		}
	}
}

func TestHalvesMergeAfterALongPartition(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		c.setCut(func(from, to string) bool { return (from < addressAt(5)) != (to < addressAt(5)) })
		time.Sleep(time.Minute)
		c.agreeWithin(0, c.members[:5])
		c.agreeWithin(0, c.members[5:])
		c.setCut(nil)
		c.agreeWithin(5*lease, c.members)
	})
}

func TestASeedThatMovedIsFoundAgain(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		c.members[0].kill()
		c.seedMu.Lock()
		c.seed = addressAt(50)
		c.seedMu.Unlock()
		c.boot(0, "second", addressAt(50))
		c.agreeWithin(3*lease, c.members)
	})
}

func TestOldNewsNeverBuriesARestartedMember(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		for i := 1; i < len(c.members); i++ {
			c.members[i].kill()
			c.boot(i, "second", addressAt(i+20*(i%2))) // every other one at a new address
		}
		c.agreeWithin(3*lease, c.members)
		time.Sleep(10 * lease) // the earlier lives are declared dead meanwhile
		c.agreeWithin(0, c.members)
		if got := c.members[0].deaths(); got != nil {
			t.Errorf("the seed reported %v", got)
		}
		for _, m := range c.members {
			if got := m.deaths(); slices.ContainsFunc(got, func(dead string) bool { return strings.HasSuffix(dead, "/second") }) {
				t.Errorf("%s reported %v", m.self.Name, got)
			}
		}
	})
}

func TestALifeWithAnEarlierClockTakesOver(t *testing.T) {
	var reports []Member
	v := newView(func(m Member) { reports = append(reports, m) })
	old, restarted := life{lifeID: lifeID{"a", 9}, boot: "old"}, life{lifeID: lifeID{"a", 1}, boot: "new"}
	v.alive(old)
	v.alive(restarted)
	v.dead(v.find(old.lifeID))
	if want := []Member{old.member(true), old.member(false), restarted.member(true)}; !slices.Equal(reports, want) {
		t.Errorf("got %v", reports)
	}
}

func TestOnRealSockets(t *testing.T) {
	start := func(name string, key *credential.Key, seeds ...string) *Gossip {
		g, err := Start(Config{Name: name, Boot: "1", Bind: "127.0.0.1:0", Key: key, Lease: lease, Seeds: func() []string { return seeds }})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(g.Close)
		return g
	}
	a := start("a", key)
	if _, err := start("stranger", credential.New()).list.Join([]string{a.Address()}); err == nil {
		t.Error("a member of another cluster joined")
	}
	start("b", key, a.Address())
	want := []Member{{Name: "a", Boot: "1", Alive: true}, {Name: "b", Boot: "1", Alive: true}}
	for deadline := time.Now().Add(time.Minute); !slices.Equal(a.Members(), want); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("a sees %v", a.Members())
		}
	}

	for want, config := range map[string]Config{
		"address already in use": {Name: "c", Bind: a.Address(), Key: key},
		"name a host":            {Name: "c", Bind: ":0", Key: key},
		"at most 255 bytes":      {Name: "c", Boot: strings.Repeat("x", 600), Bind: "127.0.0.1:0", Key: key},
		"a user key cannot":      {Name: "c", Bind: "127.0.0.1:0", Key: credential.New().Derive(credential.User)},
	} {
		if _, err := Start(config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzDecodeLife(f *testing.F) {
	f.Add(lifeID{"a@b", 99}.String(), encodeMeta("boot"))
	f.Add("1@a", []byte{metaVersion + 1})
	f.Fuzz(func(t *testing.T, name string, meta []byte) {
		l, err := decodeLife(&memberlist.Node{Name: name, Meta: meta, Addr: net.IP{127, 0, 0, 1}})
		if err == nil && (l.String() != name || meta[0] > metaVersion) {
			t.Fatalf("%q with %x was read as %v", name, meta, l)
		}
	})
}
