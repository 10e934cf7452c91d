package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host/config"
	"github.com/belay/belay/internal/host/refusal"
)

const (
	// maxReply is in bytes: above the longest reply of any model, even as a stream of events.
	maxReply            = 32 << 20
	defaultReplyTimeout = 30 * time.Minute
	// fastestWriter is in tokens a second. It prices a call whose reply never arrived.
	fastestWriter = 200
)

// endpoint is a projection with its address checked and its key read.
type endpoint struct {
	engine.Projection
	base *url.URL
	key  string
	// shown is the address for messages, without credentials or query.
	shown string
}

func endpointOf(p engine.Projection) (endpoint, error) {
	e := endpoint{Projection: p, key: strings.TrimSpace(os.Getenv(p.APIKeyEnv))}
	base, err := url.Parse(strings.TrimSpace(p.BaseURL))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return e, refusal.Errorf("engine %s: base_url is not a web address; write one such as \"http://127.0.0.1:8080/v1\"", p.Name)
	}
	base.Path = strings.TrimRight(base.Path, "/")
	if p.Wire() == config.Messages { // people write it both ways
		base.Path = strings.TrimSuffix(base.Path, "/v1")
	}
	e.base, e.shown = base, base.Scheme+"://"+base.Host+base.Path
	if p.APIKeyEnv != "" && e.key == "" {
		return e, e.faultf(engine.Login, "%s is not set; export the key, then run \"belay doctor\"", p.APIKeyEnv)
	}
	if strings.ContainsFunc(e.key, unicode.IsControl) {
		return e, e.faultf(engine.Login, "%s holds a line break or control character; export the key alone, then run \"belay doctor\"", p.APIKeyEnv)
	}
	return e, nil
}

// answer is a server's response.
type answer struct {
	status int
	header http.Header
	body   []byte
	// waited is how long the server had the request, if it got it.
	waited time.Duration
}

func (a answer) ok() bool { return a.status/100 == 2 }

func (a answer) rejected() bool {
	return a.status == http.StatusBadRequest || a.status == http.StatusUnprocessableEntity
}

func (a answer) streamed() bool {
	return strings.HasPrefix(a.header.Get("Content-Type"), "text/event-stream")
}

// abandoned is the likely cost of a call that the server took and whose reply was never read.
func (a answer) abandoned(req engine.Request, limit int) (spent engine.Reply) {
	if a.waited > 0 && (a.status == 0 || a.ok()) {
		spent = estimated(req, spent)
		spent.Usage.Output = min(limit, max(int(a.waited.Seconds()*fastestWriter), len(a.body)/4))
	}
	return spent
}

// send makes one request: a POST of the body, or a GET without one. Any status is an answer.
func (e endpoint) send(ctx context.Context, path string, body []byte) (answer, error) {
	timeout := cmp.Or(e.ReplyTimeout.Duration, defaultReplyTimeout)
	call, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var wrote atomic.Pointer[time.Time]
	call = httptrace.WithClientTrace(call, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { wrote.Store(new(time.Now())) }})

	var got recorder
	err := e.execute(call, path, body, &got)
	if at := wrote.Load(); at != nil {
		got.waited = time.Since(*at)
	}
	switch {
	case got.whole:
		return got.answer, nil // the SDK's error for a status holds less than the answer does
	case ctx.Err() != nil:
		return got.answer, ctx.Err()
	case call.Err() != nil:
		return got.answer, e.faultf(engine.Unreachable, "%s gave no reply in %s; raise reply_timeout if the model is that slow", e.shown, timeout)
	case len(got.body) > maxReply:
		return got.answer, e.faultf(engine.Broken, "%s sent a reply of more than %d MiB; check that base_url names a model API", e.shown, maxReply>>20)
	}
	if cause := (*url.Error)(nil); errors.As(err, &cause) {
		err = cause.Err // its own text holds the whole address
	}
	return got.answer, e.faultf(engine.Unreachable, "no answer from %s (%s); check that the server is up and base_url is right", e.shown, e.quote(err.Error()))
}

// execute goes through the vendor's SDK. The clients are literals because the
// constructors would add keys, headers and addresses from the environment.
func (e endpoint) execute(ctx context.Context, path string, body []byte, via *recorder) error {
	method, params := http.MethodGet, any(nil)
	if body != nil {
		method, params = http.MethodPost, body
	}
	base := *e.base
	if base.RawQuery != "" {
		path, base.RawQuery = path+"?"+base.RawQuery, ""
	}
	if e.Wire() == config.Messages {
		client := anthropic.Client{Options: []anthropicoption.RequestOption{anthropicoption.WithBaseURL(base.String()),
			anthropicoption.WithMaxRetries(0), anthropicoption.WithHTTPClient(via)}}
		if e.key != "" {
			client.Options = append(client.Options, anthropicoption.WithAPIKey(e.key))
		}
		return client.Execute(ctx, method, path, params, nil)
	}
	client := openai.Client{Options: []option.RequestOption{option.WithBaseURL(base.String()),
		option.WithMaxRetries(0), option.WithHTTPClient(via)}}
	if e.key != "" {
		client.Options = append(client.Options, option.WithAPIKey(e.key))
	}
	return client.Execute(ctx, method, path, params, nil)
}

// recorder is an HTTP client that keeps the response, up to maxReply. It
// follows no redirect, so a key goes only where its descriptor says.
type recorder struct {
	answer
	whole bool
}

func (r *recorder) Do(req *http.Request) (*http.Response, error) {
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	r.status, r.header = res.StatusCode, res.Header
	if r.body, err = io.ReadAll(io.LimitReader(res.Body, maxReply+1)); err != nil {
		return nil, err
	}
	r.whole = len(r.body) <= maxReply
	return &http.Response{StatusCode: res.StatusCode, Header: res.Header, Body: http.NoBody, Request: req}, nil
}
