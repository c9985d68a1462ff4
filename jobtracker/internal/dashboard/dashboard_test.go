package dashboard

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A visitor keeps cookies and follows redirects, as a browser does.
type visitor struct {
	t      *testing.T
	client http.Client
}

func newVisitor(t *testing.T) *visitor {
	jar, err := cookiejar.New(nil)
	check(t, err)
	return &visitor{t, http.Client{Jar: jar}}
}

func link(page string) string { return page + "?token=" + url.QueryEscape(token) }

// admitted returns a visitor who has followed the dashboard's link.
func admitted(t *testing.T, site string) *visitor {
	v := newVisitor(t)
	v.expect(http.StatusOK, http.MethodGet, link(site+"/"))
	return v
}

func (v *visitor) expect(code int, method, address string) (*http.Response, string) {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, nil)
	check(v.t, err)
	response, err := v.client.Do(request)
	check(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(v.t, err)
	if response.StatusCode != code {
		v.t.Fatalf("%s %s: got %s %.200q, want %d", method, address, response.Status, body, code)
	}
	return response, string(body)
}

func get[T any](v *visitor, address string) (value T) {
	v.t.Helper()
	_, body := v.expect(http.StatusOK, http.MethodGet, address)
	check(v.t, json.Unmarshal([]byte(body), &value))
	return value
}

func TestNothingIsServedWithoutTheToken(t *testing.T) {
	_, site := startDashboard(t)
	stranger, forger, member := newVisitor(t), newVisitor(t), admitted(t, site)
	address, err := url.Parse(site)
	check(t, err)
	forger.client.Jar.SetCookies(address, []*http.Cookie{{Name: member.client.Jar.Cookies(address)[0].Name, Value: "guess"}})
	for _, path := range []string{
		"/", "/jobs/" + jobID, "/static/job.js", "/api/overview", "/api/hosts", "/api/masters", "/api/jobs/" + jobID,
		"/api/attempts/" + mapID(0, 0), "/api/attempts/" + mapID(0, 0) + "/log",
	} {
		for _, query := range []string{"", "?token=", "?token=open", "?token=open++sesame"} {
			stranger.expect(http.StatusForbidden, http.MethodGet, site+path+query)
		}
		forger.expect(http.StatusForbidden, http.MethodGet, site+path)
		member.expect(http.StatusMethodNotAllowed, http.MethodPut, site+path)
	}
}

func TestALinkTradesItsTokenForACookie(t *testing.T) {
	_, site := startDashboard(t)
	page := site + "/jobs/" + jobID
	response, _ := newVisitor(t).expect(http.StatusOK, http.MethodGet, link(page))
	if got := response.Request.URL.String(); got != page {
		t.Errorf("arrived at %s, want %s", got, page)
	}
	if cookie := response.Request.Response.Cookies()[0]; !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.Value, token) {
		t.Errorf("got the cookie %s, want it HttpOnly, SameSite and without the token", cookie)
	}
	if got := response.Header.Get("Content-Security-Policy"); !strings.Contains(got, "default-src 'none'") {
		t.Errorf("got the policy %q", got)
	}
}

func TestATicketOpensOnlyTheInstanceThatItIsFor(t *testing.T) {
	_, site := startDashboard(t)
	for _, other := range []guard{{token, "an earlier run"}, {"another token", instance}} {
		newVisitor(t).expect(http.StatusForbidden, http.MethodPost, site+"/?token="+other.ticket())
		if proof := get[string](newVisitor(t), site+"/api/proof?challenge=x"); proof == other.proof("x") {
			t.Errorf("the dashboard can pass for %+v", other)
		}
	}
	for _, challenge := range []string{"", "ticket"} {
		proof := get[string](newVisitor(t), site+"/api/proof?challenge="+challenge)
		newVisitor(t).expect(http.StatusForbidden, http.MethodPost, site+"/?token="+proof)
	}
	ticket := guard{token, instance}.ticket()
	response, _ := newVisitor(t).expect(http.StatusOK, http.MethodPost, site+"/?token="+ticket)
	if cookie := response.Request.Response.Cookies()[0]; cookie.Value != ticket {
		t.Errorf("got the cookie %s, which may outlast the instance", cookie)
	}
}

func TestTwoClustersOnAHostHaveACookieEach(t *testing.T) {
	_, first := startDashboard(t)
	_, second := startDashboard(t)
	v := admitted(t, first)
	v.expect(http.StatusForbidden, http.MethodGet, second)
	v.expect(http.StatusOK, http.MethodGet, link(second+"/"))
	v.expect(http.StatusOK, http.MethodGet, first)
}

func TestListenRefuses(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	noToken, busyPort := newConfig(t), newConfig(t)
	noToken.Token, busyPort.Listen = "", taken.Addr().String()
	for want, cfg := range map[string]Config{"has no token": noToken, "start the dashboard: listen tcp " + busyPort.Listen: busyPort} {
		if _, err := Listen(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBadRequests(t *testing.T) {
	_, site := startDashboard(t)
	v := admitted(t, site)
	for path, code := range map[string]int{
		"/api/jobs/" + jobID + "?from=-1": http.StatusBadRequest,
		"/api/jobs/" + jobID + "?from=x":  http.StatusBadRequest,
		"/api/jobs/job_1_0002?from=0":     http.StatusNotFound,
		"/api/attempts/" + mapID(9, 9):    http.StatusNotFound,
		"/static/absent.js":               http.StatusNotFound,
	} {
		v.expect(code, http.MethodGet, site+path)
	}
}

func TestAnUpdateHoldsOnlyWhatChanged(t *testing.T) {
	fake, site := startDashboard(t)
	v := admitted(t, site)
	next := int64(0)
	for _, changes := range []int{1000, 0, 3, maxLookups + 1} {
		var want []string
		fake.change(func() {
			for i := range changes {
				fake.put(ran(mapID(i, 0), "tracker-1", pb.State_SUCCEEDED, 0, 1))
				want = append(want, mapID(i, 0))
			}
			fake.tell(0, "warning", "", fmt.Sprint(changes))
		})
		update := get[jobUpdate](v, fmt.Sprintf("%s/api/jobs/%s?from=%d", site, jobID, next))
		var got []string
		for _, a := range update.Attempts {
			got = append(got, a.ID)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("after %d changes, got %d attempts", changes, len(got))
		}
		if len(update.Events) != 1 || update.Events[0]["text"] != fmt.Sprint(changes) {
			t.Errorf("after %d changes, got the events %.200s, want only the warning", changes, fmt.Sprint(update.Events))
		}
		next = update.Next
	}
}

func TestAJobPastTheLimitHasNoAttempts(t *testing.T) {
	fake, site := startDashboard(t)
	fake.change(func() {
		fake.job.Maps.Total = 100_001
		fake.put(ran(mapID(0, 0), "tracker-1", pb.State_RUNNING, 0, 0))
	})
	if update := get[jobUpdate](admitted(t, site), site+"/api/jobs/"+jobID+"?from=0"); !update.TooLarge || len(update.Attempts) > 0 {
		t.Errorf("got %+v, want it too large", update)
	}
}

func TestAJobsErrorKeepsItsLines(t *testing.T) {
	if got := jobObject(&pb.JobStatus{Error: "one\ntwo\x1b"}, true)["error"]; got != "one\ntwo\\x1b" {
		t.Errorf("got %q", got)
	}
}

func TestOutcomes(t *testing.T) {
	succeeded := &pb.Result{State: pb.State_SUCCEEDED}
	for _, test := range []struct {
		attempt *pb.Attempt
		want    string
	}{
		{&pb.Attempt{Id: mapID(0, 0)}, "running"},
		{&pb.Attempt{Id: mapID(0, 0), State: pb.State_SUCCEEDED, Result: succeeded}, "succeeded"},
		{&pb.Attempt{Id: mapID(0, 0), State: pb.State_SUCCEEDED, Result: succeeded, OutputLost: "its disk failed"}, "output-lost"},
		{&pb.Attempt{Id: mapID(0, 0), State: pb.State_LOST, Result: succeeded}, "output-lost"},
		{&pb.Attempt{Id: mapID(0, 0), State: pb.State_LOST}, "lost"},
		{&pb.Attempt{Id: reduceID(0, 0), State: pb.State_LOST, Result: succeeded}, "lost"},
	} {
		if got := newAttempt(test.attempt).Outcome; got != test.want {
			t.Errorf("%v: got %s, want %s", test.attempt, got, test.want)
		}
	}
}

func TestTheOverviewKeepsAnOldJobThatRuns(t *testing.T) {
	fake, site := startDashboard(t)
	fake.change(func() {
		fake.job.State, fake.earlier = pb.State_FAILED, []*pb.JobStatus{{Id: "old"}}
		for i := range 104 {
			fake.earlier = append(fake.earlier, &pb.JobStatus{Id: fmt.Sprint(i), State: pb.State_SUCCEEDED})
		}
	})
	view := get[overview](admitted(t, site), site+"/api/overview")
	got := fmt.Sprintln(len(view.Jobs), view.OlderJobs, view.Jobs[0]["id"], view.Jobs[1]["id"], view.Jobs[2]["id"], view.Jobs[len(view.Jobs)-1]["id"])
	if want := "101 5 old job_1_0001 103 5\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongLogGivesItsEndAsText(t *testing.T) {
	fake, site := startDashboard(t)
	const end = "\x1b[2J\xff\n"
	fake.change(func() { fake.log = []byte(strings.Repeat("x", 1<<20-len(end)) + end) })
	got := get[logEnd](admitted(t, site), site+"/api/attempts/"+mapID(0, 0)+"/log")
	if want := strings.Repeat("x", 256<<10-len(end)) + `\x1b[2J\xff` + "\n"; got.Text != want || got.Omitted != 768<<10 {
		t.Errorf("got %d bytes after %d, want %d after %d", len(got.Text), got.Omitted, len(want), 768<<10)
	}
}
