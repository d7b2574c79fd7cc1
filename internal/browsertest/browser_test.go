// Package browsertest uses JupyterLab and the Go kernel as a student does, in a real browser: "make browser-test".
// It is a module of its own, so that odelab's users do not depend on the browser's driver.
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// The cells of testdata/session.ipynb.
const (
	plotCell = iota
	trainCell
	loadCell
	emptyCell
)

// patience bounds each wait. It only ends a test that hangs, so it allows for a cold cache on a busy machine.
const patience = 4 * time.Minute

func TestSession(t *testing.T) {
	server := startJupyter(t)

	response, err := http.Get(server.URL + "api/contents")
	if err != nil {
		t.Fatal(err)
	}
	if response.Body.Close(); response.StatusCode != http.StatusForbidden {
		t.Fatalf("without the token, the server answers %s", response.Status)
	}

	p := openBrowser(t)
	p.do("open the notebook", chromedp.Navigate(server.URL+"lab/tree/session.ipynb?token="+server.Token))
	p.waitFor("the Go kernel has started", `document.querySelector(".jp-Toolbar-kernelName").innerText == "Go (odelab)"`)
	// JupyterLab shows a connected GoNB as "unknown" until its first cell.
	p.waitFor("JupyterLab is connected to it", `["idle", "unknown"].includes(
		document.querySelector(".jp-Notebook-ExecutionIndicator").dataset.status)`)

	p.run(plotCell)
	p.waitFor("the plot is drawn", cell(plotCell)+`.querySelector(".jp-RenderedImage img")?.naturalWidth > 100`)

	p.do("type part of a name", click(emptyCell), chromedp.KeyEvent("%%"+kb.Enter+"notebook.Bud"))
	p.complete(emptyCell, "notebook.Budget")

	p.run(trainCell)
	p.waitForOutput(trainCell, `step 5 is done`)
	p.do("press stop", chromedp.Click(`.jp-NotebookPanel [data-command="notebook:interrupt-kernel"]`))
	steps := p.waitForOutput(trainCell, `Stopped after (\d+) steps`)[1]

	p.run(loadCell)
	p.waitForOutput(loadCell, `loaded a model of `+steps+` steps; it beats one of a single step: true`)
}

// server is what Jupyter writes about itself once it listens.
type server struct{ URL, Token string }

// startJupyter serves a copy of testdata on the loopback interface, with the settings of "make jupyter".
func startJupyter(t *testing.T) (s server) {
	work, state := t.TempDir(), t.TempDir()
	if err := os.CopyFS(work, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "../../scripts/with-jupyter.sh", "jupyter-lab",
		"--no-browser", "--ip=127.0.0.1", "--allow-root", "--log-level=WARN", "--ServerApp.root_dir="+work)
	cmd.Env = append(os.Environ(), "JUPYTER_RUNTIME_DIR="+state, "ODELAB_MODELS="+state,
		"JUPYTERLAB_WORKSPACES_DIR="+state, "JUPYTERLAB_SETTINGS_DIR="+state)
	log, err := os.Create(filepath.Join(state, "log"))
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // Lets it stop the kernel.
	cmd.WaitDelay = time.Minute
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	t.Cleanup(func() {
		<-exited
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("Jupyter's log:\n%s", text)
		}
		log.Close()
	})

	for { // The first start installs Jupyter, so only the test's own timeout applies.
		select {
		case <-exited:
			t.Fatalf("Jupyter ended: %v", cmd.ProcessState)
		case <-time.After(200 * time.Millisecond):
		}
		info, _ := os.ReadFile(filepath.Join(state, fmt.Sprintf("jpserver-%d.json", cmd.Process.Pid)))
		if json.Unmarshal(info, &s) == nil {
			return s
		}
	}
}

type page struct {
	*testing.T
	tab context.Context
}

// openBrowser starts a headless Chromium or Chrome that can reach only this machine.
func openBrowser(t *testing.T) page {
	allocator, closeAllocator := chromedp.NewExecAllocator(context.Background(), append(
		chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WindowSize(1400, 1600),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(closeAllocator)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("this test needs Chromium or Chrome: %v", err)
	}
	return page{t, tab}
}

func cell(index int) string {
	return fmt.Sprintf(`document.querySelectorAll(".jp-CodeCell")[%d]`, index)
}

func click(index int) chromedp.Action[chromedp.Void] {
	return chromedp.Click(fmt.Sprintf(`.jp-CodeCell[data-windowed-list-index="%d"] .cm-line`, index))
}

func (p page) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.tab, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.Fatalf("could not %s: %v", what, err)
	}
}

// run clicks a cell, and presses Shift+Enter.
func (p page) run(index int) {
	p.Helper()
	p.do("run a cell", click(index), chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierShift)))
}

// text returns what an element shows, or "" while it is not there.
func (p page) text(element string) string {
	text, _ := chromedp.Run(p.tab, chromedp.Evaluate[string](element+".innerText"))
	return text
}

func (p page) waitUntil(what string, holds func() bool) {
	p.Helper()
	start := time.Now()
	for !holds() {
		if time.Since(start) > patience {
			p.Fatalf("waited in vain until %s. The page shows:\n%s", what, p.text("document.body"))
		}
		time.Sleep(200 * time.Millisecond)
	}
	p.Logf("%s (%.1f s)", what, time.Since(start).Seconds())
}

func (p page) waitFor(what, condition string) {
	p.Helper()
	p.waitUntil(what, func() bool {
		holds, _ := chromedp.Run(p.tab, chromedp.Evaluate[bool](condition)) // It fails while the page loads.
		return holds
	})
}

// waitForOutput returns the match of pattern in a cell's output, and its groups.
func (p page) waitForOutput(index int, pattern string) (match []string) {
	p.Helper()
	re := regexp.MustCompile(pattern)
	p.waitUntil("the cell prints "+pattern, func() bool {
		match = re.FindStringSubmatch(p.text(cell(index) + `.querySelector(".jp-OutputArea")`))
		return match != nil
	})
	return match
}

// complete presses Tab until the cell ends in want. gopls has no answer until it has read the packages.
func (p page) complete(index int, want string) {
	p.Helper()
	ending := regexp.MustCompile(regexp.QuoteMeta(want) + `\s*$`)
	p.waitUntil("Tab completes "+want, func() bool {
		p.do("press Tab", chromedp.KeyEvent(kb.Tab), chromedp.Sleep(5*time.Second))
		return ending.MatchString(p.text(cell(index) + `.querySelector(".cm-content")`))
	})
}
