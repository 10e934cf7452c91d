package site

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
)

// shortestSecret keeps a placeholder key such as "ollama" or "none" from erasing ordinary words.
const shortestSecret = 8

const redacted = "[redacted]"

// redactor replaces secrets in a stream. It holds back only a tail that could
// be the start of one, so its memory does not depend on the length of a line.
type redactor struct {
	to      io.Writer
	secrets [][]byte // longest first
	held    []byte
}

func newRedactor(to io.Writer, secrets []string) *redactor {
	var forms []string
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			quoted, _ := json.Marshal(secret) // agents and test runners report in JSON
			forms = append(forms, secret, string(quoted[1:len(quoted)-1]))
		}
	}
	slices.SortFunc(forms, func(a, b string) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return strings.Compare(a, b)
	})
	r := &redactor{to: to}
	for _, form := range slices.Compact(forms) {
		r.secrets = append(r.secrets, []byte(form))
	}
	return r
}

func (r *redactor) Write(p []byte) (int, error) {
	r.held = append(r.held, p...)
	return len(p), r.release(r.undecided())
}

// flush passes on what was held back, once the stream has ended.
func (r *redactor) flush() error { return r.release(len(r.held)) }

// undecided is where the longest tail that could grow into a secret starts.
func (r *redactor) undecided() int {
	start := len(r.held)
	for _, secret := range r.secrets {
		for at := max(len(r.held)-len(secret)+1, 0); at < start; at++ {
			if bytes.HasPrefix(secret, r.held[at:]) {
				start = at
			}
		}
	}
	return start
}

// release writes out all before limit, and any secret that starts there.
func (r *redactor) release(limit int) error {
	var out []byte
	done := 0
	for done < limit {
		at, size := limit, 0
		for _, secret := range r.secrets {
			window := r.held[done:min(at+len(secret), len(r.held))]
			if i := bytes.Index(window, secret); i >= 0 && done+i < at {
				at, size = done+i, len(secret)
			}
		}
		if size == 0 && done == 0 {
			out, done = r.held[:limit], limit
			break
		}
		if out = append(out, r.held[done:at]...); size > 0 {
			out = append(out, redacted...)
		}
		done = at + size
	}
	var err error
	if len(out) > 0 {
		_, err = r.to.Write(out)
	}
	r.held = r.held[:copy(r.held, r.held[done:])]
	return err
}

// Redact removes the secrets from text that a command left in a file, as Run does for its output.
func (s *Site) Redact(text string) string {
	var out strings.Builder
	r := newRedactor(&out, s.ground.env.secrets)
	r.held = []byte(text)
	_ = r.flush() // a Builder takes everything
	return out.String()
}
