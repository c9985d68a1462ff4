// Package browsertest lets a test use pages in headless Chromium.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// patience bounds every step. Only a test that is failing reaches it.
const patience = 3 * time.Minute

// A Tab is the one tab of a browser with no cookies. An uncaught exception, or
// anything that a page's security policy blocks, fails its test.
type Tab struct {
	t   *testing.T
	ctx context.Context
}

// Start starts the chromium on the PATH, or skips the test under -short. With
// "go test -artifacts", a picture of the last page is kept.
func Start(t *testing.T) *Tab {
	t.Helper()
	if testing.Short() {
		t.Skip("runs without -short")
	}
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("install Chromium, or test with -short: %v", err)
	}
	// chromedp itself adds --no-sandbox for root, and for nobody else.
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WindowSize(1200, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watcher sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		watcher.Wait()
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	messages := chromedp.Console(ctx)
	watcher.Go(func() {
		for message := range messages {
			if message.IsException() || message.Source == "security" {
				t.Errorf("%s:%d: %s", message.URL, message.Line+1, message.Text)
			}
		}
	})
	tab := &Tab{t, ctx}
	t.Cleanup(tab.keepPicture)
	return tab
}

func (tab *Tab) keepPicture() {
	picture := run(tab, chromedp.FullScreenshot(100))
	if err := os.WriteFile(filepath.Join(tab.t.ArtifactDir(), "page.png"), picture, 0o644); err != nil {
		tab.t.Error(err)
	}
}

func run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatal(err)
	}
	return value
}

// Do performs actions, such as a navigation or a click.
func (tab *Tab) Do(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	run(tab, chromedp.Steps(actions...))
}

// Eval returns the value of a JavaScript expression or promise, as a string.
func (tab *Tab) Eval(expression string) string {
	tab.t.Helper()
	promise := "Promise.resolve(" + expression + ").then(String)"
	return run(tab, chromedp.Evaluate[string](promise, chromedp.EvalAwaitPromise))
}

// Wait waits until the visible text of the elements that a CSS selector finds
// holds all of wanted. Each run of white space in it counts as one space.
func (tab *Tab) Wait(selector string, wanted ...string) {
	tab.t.Helper()
	read := fmt.Sprintf(
		"[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join(' ')", selector)
	for deadline := time.Now().Add(patience); len(wanted) > 0; {
		switch text := strings.Join(strings.Fields(tab.Eval(read)), " "); {
		case strings.Contains(text, wanted[0]):
			wanted = wanted[1:]
		case time.Now().After(deadline) || tab.t.Failed():
			tab.t.Fatalf("%s never showed %q; it shows %.2000q", selector, wanted[0], text)
		default:
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// WaitFor waits until Eval gives an expression the wanted value.
func (tab *Tab) WaitFor(expression, want string) {
	tab.t.Helper()
	deadline := time.Now().Add(patience)
	for got := tab.Eval(expression); got != want; got = tab.Eval(expression) {
		if time.Now().After(deadline) || tab.t.Failed() {
			tab.t.Fatalf("%s is %q, and never became %q", expression, got, want)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
