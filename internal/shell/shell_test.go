package shell

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestTheEndOfTheContextKillsWhatAScriptStarted(t *testing.T) {
	output, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := Command(ctx, "sleep 120 & echo; wait")
	cmd.Stdout = held
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	held.Close()
	_ = output.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	cancel()
	_ = cmd.Wait()
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("a child still holds the script's output: %v", err)
	}
}

func FuzzQuote(f *testing.F) {
	for _, word := range []string{"", "it's", `a "b" $HOME \`, "two\nlines *"} {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		if strings.ContainsRune(word, 0) || len(word) > 1<<10 {
			return
		}
		if got, err := Command(t.Context(), "printf %s "+Quote(word)).Output(); err != nil || string(got) != word {
			t.Errorf("%q came back as %q: %v", word, got, err)
		}
	})
}
