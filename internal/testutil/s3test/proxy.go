package s3test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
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
	front     *httptest.Server
	server    string
	transport *http.Transport

	mu       sync.Mutex
	rule     Rule
	requests []string
}

// NewProxy starts a Proxy on loopback for the server at HOST:PORT. The caller closes it.
func NewProxy(server string) *Proxy {
	p := &Proxy{server: server, transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 32}}
	p.front = httptest.NewServer(http.HandlerFunc(p.serve))
	return p
}

// URL is the endpoint for clients.
func (p *Proxy) URL() string { return p.front.URL }

// Close ends the Proxy and its connections.
func (p *Proxy) Close() {
	p.front.CloseClientConnections()
	p.front.Close()
	p.transport.CloseIdleConnections()
}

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
	return append([]string(nil), p.requests...)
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
	fault := p.faultOf(request)
	switch fault {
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
		p.forward(request, body)
		hangUp()
	case Repeat:
		p.forward(request, body)
		p.forward(request, body).send(w, request, None)
	default:
		p.forward(request, body).send(w, request, fault)
	}
}

// WriteError answers as S3 does when a request fails.
func WriteError(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

// hangUp ends a handler, and its connection with it.
func hangUp() { panic(http.ErrAbortHandler) }

type answer struct {
	status int
	header http.Header
	body   []byte
}

// forward keeps the request's Host, which is signed.
func (p *Proxy) forward(request *http.Request, body []byte) answer {
	onward := request.Clone(request.Context())
	onward.RequestURI, onward.URL.Scheme, onward.URL.Host = "", "http", p.server
	onward.Body = http.NoBody
	if len(body) > 0 {
		onward.Body = io.NopCloser(bytes.NewReader(body))
	}
	response, err := p.transport.RoundTrip(onward)
	if err != nil {
		hangUp()
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		hangUp()
	}
	return answer{response.StatusCode, response.Header, content}
}

// send ignores errors in writing, since a client may leave at any time.
func (a answer) send(w http.ResponseWriter, request *http.Request, fault Fault) {
	maps.Copy(w.Header(), a.header)
	if fault == None {
		w.WriteHeader(a.status)
		_, _ = w.Write(a.body)
		return
	}
	if len(a.body) > 0 {
		w.WriteHeader(a.status)
		_, _ = w.Write(a.body[:len(a.body)/2])
		_ = http.NewResponseController(w).Flush()
	}
	if fault == Stall {
		<-request.Context().Done()
	}
	hangUp()
}
