//go:build linux && browser

package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// tab is a page in headless Chromium. A script error, or anything that the page's
// content policy had to block, fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string) *tab {
	t.Helper()
	// The sandbox does not start as root, and the browser is shown only our own pages.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	browser, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	var mu sync.Mutex
	var problems []string
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			problems = append(problems, fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				problems = append(problems, e.Entry.Text)
			}
		}
	}))
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		mu.Lock()
		defer mu.Unlock()
		for _, problem := range problems {
			t.Error("the page:", problem)
		}
	})
	must(t, chromedp.Do(ctx, chromedp.EmulateViewport(1360, 900), chromedp.Navigate(url)))
	return &tab{t, ctx}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	must(b.t, err)
	return value
}

// text returns what the visible elements that match say.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join("\n")`, selector)
}

func (b *tab) await(selector, text string) {
	b.t.Helper()
	var says string
	defer func() {
		if !strings.Contains(says, text) {
			b.t.Logf("it says %q", says)
		}
	}()
	eventually(b.t, fmt.Sprintf("%s says %q", selector, text), func() bool {
		says = b.text(selector)
		return strings.Contains(says, text)
	})
}

// point scrolls an element into view once it is there, and returns a point of it, given in shares of its size.
func (b *tab) point(selector string, across, down float64) (x, y float64) {
	b.t.Helper()
	eventually(b.t, selector+" is shown", func() bool { return evaluate[bool](b, `!!document.querySelector(%q)?.checkVisibility()`, selector) })
	box := evaluate[[]float64](b, `(e => { e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect(); return [r.x, r.y, r.width, r.height]; })(document.querySelector(%q))`, selector)
	return box[0] + across*box[2], box[1] + down*box[3]
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.point(selector, 0.5, 0.5)))
}

const gantt = "#schedule canvas"

// hover returns the tooltip at a point of the schedule.
func (b *tab) hover(across, down float64) string {
	b.t.Helper()
	x, y := b.point(gantt, across, down)
	b.do(chromedp.MouseEvent("mouseMoved", x, y))
	return b.text(".tip")
}

// zoom drags a box over the schedule.
func (b *tab) zoom(left, top, right, bottom float64) {
	b.t.Helper()
	fromX, fromY := b.point(gantt, left, top)
	toX, toY := b.point(gantt, right, bottom)
	b.do(chromedp.MouseEvent("mousePressed", fromX, fromY, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent("mouseMoved", toX, toY, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", toX, toY, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.await("#schedule button", "Show all")
}

// painted reports whether the first canvas that matches has pixels in a colour of the style sheet.
func (b *tab) painted(selector, colour string) bool {
	b.t.Helper()
	return evaluate[bool](b, `((canvas, want) => {
		const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
		for (let i = 0; i < data.length; i += 4) {
			if (data[i + 3] > 128 && [0, 1, 2].every(c => Math.abs(data[i + c] - (want >> 16 - 8 * c & 255)) < 8)) return true;
		}
		return false;
	})(document.querySelector(%q), parseInt(drover.colour(%q).slice(1), 16))`, selector, colour)
}

// photograph saves the whole page in the folder $DROVER_SCREENSHOTS, if that is set.
func (b *tab) photograph(name string) {
	b.t.Helper()
	if dir := os.Getenv("DROVER_SCREENSHOTS"); dir != "" {
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o644))
	}
}

func (b *tab) requireNoMarkup() {
	b.t.Helper()
	if evaluate[bool](b, `"injected" in window || !!document.getElementById("injected")`) {
		b.t.Error("a task's text became markup")
	}
}
