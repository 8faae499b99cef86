package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mattn/go-isatty"
)

// progressLine is one line that a terminal redraws, or else a new line now and then.
type progressLine struct {
	w        io.Writer
	terminal bool
	shown    time.Time
}

const (
	redrawEvery  = 100 * time.Millisecond
	newLineEvery = 5 * time.Second
	// clearLine also goes to its start, and noWrap keeps a long text on that line.
	clearLine, noWrap, wrap = "\r\x1b[K", "\x1b[?7l", "\x1b[?7h"
)

func (p *progressLine) begin(w io.Writer) {
	file, ok := w.(*os.File)
	p.w, p.terminal, p.shown = w, ok && isatty.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb", time.Now()
}

func (p *progressLine) show(text string) {
	switch since := time.Since(p.shown); {
	case p.terminal && since >= redrawEvery:
		fmt.Fprint(p.w, clearLine, noWrap, text, wrap)
	case !p.terminal && since >= newLineEvery:
		fmt.Fprintln(p.w, text)
	default:
		return
	}
	p.shown = time.Now()
}

func (p *progressLine) end() {
	if p.terminal {
		fmt.Fprint(p.w, clearLine)
	}
}
