package dashboard

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// contentPolicy admits only the embedded files. With Trusted Types required and
// none allowed, the browser refuses to turn any string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src %[1]s; " +
	"base-uri 'none'; form-action %[1]s; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// withPolicy lets a page reach the dashboards that it may move to.
func withPolicy(dashboards []string, next http.Handler) http.HandlerFunc {
	sites := "'self'"
	for _, address := range dashboards {
		sites += " http://*:" + portOf(address) // A policy cannot name an IPv6 address.
	}
	policy := fmt.Sprintf(contentPolicy, sites)
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	}
}

// A guard admits visitors who have the token. Their cookie holds its ticket.
type guard struct {
	token string
	// instance is empty unless pages can move to another JobTracker. They then have no need
	// of a cookie that outlasts this one, and which would reach whatever takes its port.
	instance string
}

func sameSecret(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// sign returns what only a holder of the token can, and only for the guard's instance.
func (g guard) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(g.token))
	mac.Write([]byte(g.instance + " " + text))
	return hex.EncodeToString(mac.Sum(nil))
}

// ticket stands for the token at this one instance.
func (g guard) ticket() string { return g.sign("ticket") }

func (g guard) proof(challenge string) string { return g.sign("proof " + challenge) }

// prove answers a challenge from anyone, such as another dashboard's page.
func (g guard) prove(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	fmt.Fprintf(w, "%q", g.proof(r.FormValue("challenge")))
}

// entrance is inside for a page that links and forms lead to. It trades a token
// or a ticket for the cookie, and takes the token out of the address bar.
func (g guard) entrance(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch given := tokenIn(r.FormValue("token")); {
		case !r.Form.Has("token") && g.admitted(r):
			next.ServeHTTP(w, r)
		case !sameSecret(given, g.token) && !sameSecret(given, g.ticket()):
			askForToken(w, r.Form.Has("token"))
		default:
			// Strict would withhold the cookie after a click on another site.
			http.SetCookie(w, &http.Cookie{
				Name: cookieName(r), Value: g.ticket(), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
			})
			http.Redirect(w, r, r.URL.EscapedPath(), http.StatusSeeOther)
		}
	}
}

// tokenIn also finds the token in a whole link that was pasted into the form.
func tokenIn(text string) string {
	text = strings.TrimSpace(text)
	if link, err := url.Parse(text); err == nil && link.Query().Has("token") {
		return link.Query().Get("token")
	}
	return text
}

func (g guard) admitted(r *http.Request) bool {
	cookie, err := r.Cookie(cookieName(r))
	return err == nil && sameSecret(cookie.Value, g.ticket())
}

// inside serves only visitors who have the cookie.
func (g guard) inside(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !g.admitted(r) {
			http.Error(w, "This page needs its cluster's token: reload it.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// cookieName holds the port, since cookies ignore it and one host may have
// several clusters.
func cookieName(r *http.Request) string { return "mrmini-" + portOf(r.Host) }

func portOf(address string) string { return (&url.URL{Host: address}).Port() }

//go:embed static/token.html
var tokenPage []byte

// askForToken serves a form in the place of the page that was asked for. The form
// leads to that same address, so the visitor keeps the job and the attempt.
func askForToken(w http.ResponseWriter, afterWrongOne bool) {
	page := tokenPage
	if afterWrongOne {
		page = bytes.Replace(page, []byte(" hidden>"), []byte(">"), 1)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusForbidden)
	_, _ = w.Write(page) // it fails only if the visitor has left
}
