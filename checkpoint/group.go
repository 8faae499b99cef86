package checkpoint

import "time"

// Go runs f in a new goroutine that may touch the state. The worker pauses only
// when all such goroutines, and the one that called Open, are at safe points
// together. So each must call Safepoint often, must not wait for another
// between safe points, and must leave the state consistent when it returns.
func (w *Worker) Go(f func()) {
	w.join()
	w.others.Go(func() {
		f()
		w.leave()
	})
}

// Wait returns when every function passed to Go has returned. It is for the
// goroutine that called Open, which is at a safe point meanwhile.
func (w *Worker) Wait() {
	w.leave()
	w.others.Wait()
	w.join()
}

func (w *Worker) join() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.members++
}

func (w *Worker) leave() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.members--; w.arrived == w.members && w.pausing() {
		w.hold()
	}
}

// arrive waits at a safe point until the pause is over or withdrawn. The last
// goroutine to arrive answers the agent for all.
func (w *Worker) arrive() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.arrived++; w.arrived == w.members {
		w.hold()
		return
	}
	for released := w.released; released == w.released; {
		woken := w.agent.Woken()
		if !w.pausing() {
			w.arrived--
			return
		}
		w.mu.Unlock()
		select {
		case <-released:
		case <-woken:
		}
		w.mu.Lock()
	}
}

func (w *Worker) hold() {
	if lastStep, word := time.Now(), w.word.Load(); word != w.declined {
		if err := w.settle(); err != nil {
			w.declined = word
			w.agent.Decline(word, err)
		} else {
			w.agent.Hold(lastStep)
		}
		w.paused.Add(int64(time.Since(lastStep)))
	}
	close(w.released)
	w.arrived, w.released = 0, make(chan struct{})
}

func (w *Worker) settle() error {
	for _, f := range w.onPause {
		if err := f(); err != nil {
			return err
		}
	}
	return nil
}
