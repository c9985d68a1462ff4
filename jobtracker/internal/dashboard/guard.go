package dashboard

import (
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
)

// contentPolicy admits only the embedded files. With Trusted Types required and
// none allowed, the browser refuses to turn any string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'self'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

func withPolicy(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	}
}

// A guard admits visitors who have the token. Their cookie holds its digest,
// which has a fixed length, fits any cookie, and is the same after a restart.
type guard struct {
	pass string
}

func newGuard(token string) guard { return guard{digest(token)} }

func digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

func (g guard) accepts(pass string) bool {
	return subtle.ConstantTimeCompare([]byte(pass), []byte(g.pass)) == 1
}

// entrance is inside for a page that links lead to. It trades a link's token
// for the cookie, and takes the token out of the address bar.
func (g guard) entrance(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case !query.Has("token") && g.admitted(r):
			next.ServeHTTP(w, r)
		case !g.accepts(digest(tokenIn(query.Get("token")))):
			askForToken(w)
		default:
			// Strict would withhold the cookie after a click on another site.
			http.SetCookie(w, &http.Cookie{
				Name: cookieName(r), Value: g.pass, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
			})
			http.Redirect(w, r, r.URL.EscapedPath(), http.StatusSeeOther)
		}
	}
}

// tokenIn also finds the token in a whole link that was pasted into the form.
func tokenIn(text string) string {
	link, err := url.Parse(strings.TrimSpace(text))
	if err == nil && link.Query().Has("token") {
		return link.Query().Get("token")
	}
	return text
}

func (g guard) admitted(r *http.Request) bool {
	cookie, err := r.Cookie(cookieName(r))
	return err == nil && g.accepts(cookie.Value)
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
func cookieName(r *http.Request) string { return "mrmini-" + (&url.URL{Host: r.Host}).Port() }

//go:embed static/token.html
var tokenPage []byte

// askForToken serves a form in the place of the page that was asked for. The form
// leads to that same address, so the visitor keeps the job and the attempt.
func askForToken(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusForbidden)
	_, _ = w.Write(tokenPage) // it fails only if the visitor has left
}
