package s3test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"sync"
	"testing"
)

// A Fault is what a Proxy does to a request.
type Fault string

// The faults. The server sees a request only with those from LoseAnswer on.
const (
	SlowDown      Fault = "slow-down"
	InternalError Fault = "internal-error"
	Deny          Fault = "deny"
	Unmet         Fault = "unmet" // as if its condition did not hold
	Expired       Fault = "expired"
	Reset         Fault = "reset"
	LoseAnswer    Fault = "lose-answer"
	// Cut and Stall come halfway through the answer's body, or in its place if it has none.
	Cut   Fault = "cut"
	Stall Fault = "stall"
	// Repeat sends the request twice, and gives the second answer.
	Repeat Fault = "repeat"
	None   Fault = ""
)

// PassingFaults are those that a job must not notice.
var PassingFaults = []Fault{SlowDown, InternalError, Reset, LoseAnswer, Cut, Stall, Repeat}

// A Rule chooses the fault of a request. They are numbered from 1 since it was set.
type Rule func(n int, request *http.Request) Fault

// Nth is the Rule that harms one request.
func Nth(nth int, fault Fault) Rule {
	return func(n int, _ *http.Request) Fault {
		if n == nth {
			return fault
		}
		return None
	}
}

// Always is the Rule that harms every request.
func Always(fault Fault) Rule { return func(int, *http.Request) Fault { return fault } }

// A Proxy stands before a server. It notes each request, and harms some.
type Proxy struct {
	front  *httptest.Server
	onward httputil.ReverseProxy

	mu       sync.Mutex
	rule     Rule
	requests []string
}

func (s *Server) newProxy(t testing.TB) *Proxy {
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 32}
	p := &Proxy{onward: httputil.ReverseProxy{
		// The request keeps its Host, which is signed.
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", s.address },
		Transport:    transport,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { hangUp() },
	}}
	p.front = httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(func() {
		p.front.CloseClientConnections()
		p.front.Close()
		transport.CloseIdleConnections()
	})
	return p
}

// URL is the endpoint for clients.
func (p *Proxy) URL() string { return p.front.URL }

// SetRule also forgets the requests so far. With nil, none is harmed.
func (p *Proxy) SetRule(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rule, p.requests = rule, nil
}

// Requests returns "METHOD URL RANGE" for each request since SetRule.
func (p *Proxy) Requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *Proxy) faultOf(request *http.Request) Fault {
	p.mu.Lock()
	p.requests = append(p.requests, fmt.Sprint(request.Method, " ", request.URL, " ", request.Header.Get("Range")))
	rule, n := p.rule, len(p.requests)
	p.mu.Unlock()
	if rule == nil {
		return None
	}
	return rule(n, request)
}

func (p *Proxy) serve(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		hangUp()
	}
	forward := func() *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		request.Body = io.NopCloser(bytes.NewReader(body))
		p.onward.ServeHTTP(answer, request)
		return answer
	}
	switch fault := p.faultOf(request); fault {
	case SlowDown:
		WriteError(w, http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate.")
	case InternalError:
		WriteError(w, http.StatusInternalServerError, "InternalError", "Please try again.")
	case Deny:
		WriteError(w, http.StatusForbidden, "AccessDenied", "Access Denied")
	case Expired:
		WriteError(w, http.StatusBadRequest, "ExpiredToken", "The provided token has expired.")
	case Unmet:
		WriteError(w, http.StatusPreconditionFailed, "PreconditionFailed", "A condition does not hold.")
	case Reset:
		hangUp()
	case LoseAnswer:
		forward()
		hangUp()
	case Repeat:
		forward()
		send(w, request, forward(), None)
	default:
		send(w, request, forward(), fault)
	}
}

// WriteError answers as S3 does when a request fails.
func WriteError(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

// hangUp ends a handler, and its connection with it.
func hangUp() { panic(http.ErrAbortHandler) }

// send ignores errors in writing, since a client may leave at any time.
func send(w http.ResponseWriter, request *http.Request, answer *httptest.ResponseRecorder, fault Fault) {
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	if fault == None {
		_, _ = answer.Body.WriteTo(w)
		return
	}
	if answer.Body.Len() > 0 {
		_, _ = w.Write(answer.Body.Next(answer.Body.Len() / 2))
		_ = http.NewResponseController(w).Flush()
	}
	if fault == Stall {
		<-request.Context().Done()
	}
	hangUp()
}
