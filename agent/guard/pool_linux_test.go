package guard

import (
	"testing"
	"time"
)

func TestSpareGuardsLingerAndThenGo(t *testing.T) {
	pool, _, err := OpenPool(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	var burst []*Process
	for range maxIdle + 3 {
		process, err := pool.Start(&Task{Home: t.TempDir(), Dir: "/", Argv: []string{"sleep", "600"}, Unleased: true})
		if err != nil {
			t.Fatal(err)
		}
		burst = append(burst, process)
	}
	busy := time.Now()
	for _, process := range burst {
		if err := process.Kill(t.Context()); err != nil {
			t.Fatal(err)
		}
		<-process.Done()
	}
	idle := func() int {
		pool.mu.Lock()
		defer pool.mu.Unlock()
		return len(pool.idle)
	}
	for ; idle() > maxIdle; time.Sleep(10 * time.Millisecond) {
		if time.Since(busy) > time.Minute {
			t.Fatalf("%d guards still wait", idle())
		}
	}
	if waited := time.Since(busy); waited < linger || idle() != maxIdle {
		t.Errorf("%d guards are left after %v", idle(), waited)
	}
}
