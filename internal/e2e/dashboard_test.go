package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestDashboardIsBehindTheClustersToken(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "0")
	link, err := url.Parse(c.status().Dashboard)
	check(t, err)
	for query, want := range map[string]int{link.RawQuery: http.StatusSeeOther, "token=guess": http.StatusForbidden} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+link.Host+"/?"+query, nil)
		check(t, err)
		response, err := new(http.Transport).RoundTrip(request)
		check(t, err)
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("with %s, got %s, want %d", query, response.Status, want)
		}
	}
}

func TestSlowDashboardFollowsAJobThroughFaults(t *testing.T) {
	t.Parallel()
	tab := openBrowser(t)
	c := startCluster(t, "--trackers", "2", "--map-slots", "1", "--datanodes", "1", "-D", "mapred.tasktracker.expiry.interval=10m")
	tab.Do(chromedp.Navigate(c.status().Dashboard))
	tab.Wait("#totals", "Trackers healthy 2 of 2")
	tab.Wait("#hdfsmini", "datanode-1", "live", "Missing 0")
	c.kill("namenode")
	tab.Wait("#hdfsmini", "the NameNode at", "does not answer")

	c.write("in/a", "one\n")
	c.write("in/b", "two\n")
	mapper := fmt.Sprintf(`echo "<b>holding</b>" >&2; until [ -e %q ]; do sleep 0.1; done; cat`, c.path("go"))
	job := c.submit("--name", "<i>held</i>", "--mapper", mapper, "--split-size", "4", "--input", "in", "--output", "out")
	tab.Wait("#jobs", "<i>held</i>", job, "running")
	tab.Do(chromedp.Click(chromedp.CSS("#jobs a")), chromedp.WaitVisible(chromedp.CSS("#timeline")))
	tab.Wait("#legend", "2 running")
	tab.Do(chromedp.Click(chromedp.CSS("#attempts a")))
	tab.Wait("#log", "<b>holding</b>")
	tab.Do(chromedp.Click(chromedp.CSS("#close")))

	c.kill("jobtracker")
	tab.Wait("#connection", "Reconnecting")
	c.restart("jobtracker")
	tab.Wait("#connection", "Live")
	tab.Wait("#events", "the JobTracker restarted")

	c.waitTracker("tracker-2", "healthy")
	c.kill("tracker-2")
	tab.Wait("#events", "tracker-2 is suspect")
	c.write("go", "")
	tab.Wait("#heading", "succeeded", "Maps 2 of 2")
	tab.Wait("#legend", "1 lost", "1 redone")
	tab.Wait("#counters", "MAP_INPUT_RECORDS 2")
	tab.Wait("#partitions", "reduce 0")
}

func TestSlowDashboardShowsDeadDatanodesOnItsFirstScreen(t *testing.T) {
	t.Parallel()
	tab := openBrowser(t)
	c := startCluster(t, "--trackers", "1", "--datanodes", "1")
	c.run("fs", "put", c.write("in", "line\n"), "/in")
	tab.Do(chromedp.EmulateViewport(360, 700), chromedp.Navigate(c.status().Dashboard))
	tab.Wait("#hdfsmini", "Missing 0")
	checkText(t, "the number of problems", tab.Eval(`document.querySelectorAll(".problem").length`), "0")

	c.kill("datanode-1")
	tab.Wait("#store-problems", "No datanode is live", "datanode-1", "Blocks missing: 1")
	onFirstScreen := tab.Eval(`document.getElementById("store-problems").getBoundingClientRect().bottom < innerHeight`)
	checkText(t, "whether they are on the first screen", onFirstScreen, "true")
}

func TestSlowDashboardShowsBadRecords(t *testing.T) {
	t.Parallel()
	tab := openBrowser(t)
	c := startCluster(t, "--trackers", "1", "--datanodes", "1")
	input := c.write("in", "good\n<bad>\ngood\n")
	picky := []string{"--mapper", `awk '/bad/ { print "cannot parse" > "/dev/stderr"; exit 3 } 1'`, "--input", input}
	open := func(job string) {
		link, err := url.Parse(c.status().Dashboard)
		check(t, err)
		tab.Do(chromedp.Navigate(link.JoinPath("jobs", job).String()))
	}

	skipping := append(slices.Clip(picky), "--output", "hdfs:///skips", "--skip-bad-records", "1")
	first := c.submit(skipping...)
	open(first)
	tab.Wait("#skipped", "skipped 1 input record", input+", line 2", "<bad>")
	c.waitEnd(first, "SUCCEEDED") // the page lists a record as soon as its task has won
	c.run("fs", "rm", "-r", "/skips")
	open(first)
	tab.Wait("#skipped", "skipped 1 input record", input+", line 2", "<bad>") // from the journal
	second := c.runJob(append(skipping, "--overwrite")...).ID
	open(first)
	tab.Wait("#skipped", second+" has replaced the output")
	checkContains(t, c.run("job", "status", first), second+" has replaced the output")
	open(c.submit(append(picky, "--output", "fails")...))
	tab.Wait("#failure", "Why it failed", input+", line 2 <bad>", "cannot parse")
}

func dashboardOf(t *testing.T, master daemonStatus) *url.URL {
	t.Helper()
	link, err := url.Parse(master.Dashboard)
	check(t, err)
	return link
}

func TestSlowDashboardMovesWhenItsMasterIsKilled(t *testing.T) {
	t.Parallel()
	tab := openBrowser(t)
	c := newSandbox(t).startThreeMasters(1, 0)
	mapper := fmt.Sprintf(`until [ -e %q ]; do sleep 0.1; done; cat`, c.path("go"))
	job := c.submit("--mapper", mapper, "--input", c.write("in", "one\n"), "--output", "out")
	leader := c.leader("jobtracker")
	link := dashboardOf(t, leader).JoinPath("jobs", job)
	link.Host = "localhost:" + link.Port() // To a browser, the others are then on another host.
	tab.Do(chromedp.Navigate(link.String()))
	tab.Wait("#legend", "1 running")
	tab.WaitFor(`performance.getEntriesByName(location.origin + "/api/masters").length > 0`, "true")

	c.kill(leader.Name)
	tab.Do(chromedp.WaitVisible(chromedp.CSS(`[data-kind="jobtracker-elected"]`)))
	checkText(t, "the page", tab.Eval("location.hostname + location.pathname + location.search"), "127.0.0.1/jobs/"+job)
	c.write("go", "")
	tab.Wait("#heading", "succeeded")
	tab.Do(chromedp.Click(chromedp.CSS(".brand")), chromedp.WaitVisible(chromedp.CSS("#masters")))
	tab.Wait("#master-problems", "Masters down: "+leader.Name)
	tab.Wait("#masters", "leader", "standby none", "serves this page")
}

func TestSlowDashboardGivesNothingToAProgramOnADeadMastersPort(t *testing.T) {
	t.Parallel()
	tab := openBrowser(t)
	c := newSandbox(t).startThreeMasters(1, 0)
	serving, dead, living := c.daemon("jobtracker-1"), c.daemon("jobtracker-2"), c.daemon("jobtracker-3")
	tab.Do(chromedp.Navigate(serving.Dashboard))
	tab.Wait("#masters", "leader")

	c.pause(serving.Name) // so that the page does not learn of what follows
	c.pause(living.Name)
	c.kill(dead.Name)
	listener, err := net.Listen("tcp", dashboardOf(t, dead).Host)
	check(t, err)
	var asked atomic.Bool
	stranger := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Header.Get("Cookie") != "" || strings.Contains(r.URL.RawQuery, "token") {
			t.Errorf("the stranger got %s %s with the cookies %q", r.Method, r.URL, r.Header.Get("Cookie"))
		}
		asked.Store(true)
		w.Header().Set("Access-Control-Allow-Origin", "*")
		fmt.Fprint(w, `"anything"`)
	})}
	defer stranger.Close()
	go func() { _ = stranger.Serve(listener) }() // until it is closed
	c.kill(serving.Name)
	waitUntil(t, "the page has asked the stranger", asked.Load)
	tab.Wait("#elsewhere", "no other JobTracker", dashboardOf(t, living).Host)

	c.resume(living.Name)
	tab.Do(chromedp.WaitVisible(chromedp.CSS("#masters tr:nth-child(3) .note"))) // "serves this page"
	tab.Wait("#master-problems", "No jobtracker leads", "Masters down: jobtracker-1, jobtracker-2")
}

func TestSlowDashboardShowsADrainedHostAndNoAlarmAtItsStop(t *testing.T) {
	t.Parallel()
	tab := openBrowser(t)
	c := startCluster(t, "--trackers", "2", "--datanodes", "2", "-D", "dfs.replication=1")
	c.run("node", "drain", "node-1", "--wait")
	tab.Do(chromedp.Navigate(c.status().Dashboard))
	tab.Wait("#hosts", "node-1 drained safe to stop", "node-2 live")
	c.kill("tracker-1")
	c.kill("datanode-1")
	tab.Wait("#hosts", "mrmini node forget node-1")
	tab.Wait("#trackers", "drained it has stopped")
	tab.Wait("#hdfsmini", "drained it has stopped")
	checkText(t, "the number of problems", tab.Eval(`document.querySelectorAll(".problem").length`), "0")
}
