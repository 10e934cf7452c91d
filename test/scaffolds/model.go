package main

import (
	"context"
	"fmt"
	"net/url"
	"os"

	"github.com/pelletier/go-toml/v2"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/api"
	"github.com/belay/belay/internal/engine/server"
	"github.com/belay/belay/internal/host/config"
	"github.com/belay/belay/internal/policy"
)

// model is the one engine that every arm uses.
type model struct {
	engine.Projection
	pool *server.Pool
}

func openModel(path, home string) (model, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return model{}, fmt.Errorf("-config: %w", err)
	}
	var file struct{ Engine map[string]config.Engine }
	if err := toml.Unmarshal(data, &file); err != nil || len(file.Engine) != 1 {
		return model{}, fmt.Errorf("%s must be TOML that names exactly one engine", path)
	}
	set, err := engine.Load(file.Engine, engine.System())
	if err != nil {
		return model{}, err
	}
	p := set[0].At(policy.Low)
	if p.Billing != policy.Free || p.APIKeyEnv != "" || p.IsProgram() || p.Wire() != config.Chat && p.Wire() != config.Ollama {
		return model{}, fmt.Errorf("engine %s must be a free local server that speaks chat completions and needs no key", p.Name)
	}
	progress := func(line string) { fmt.Fprintln(os.Stderr, line) }
	return model{p, &server.Pool{Home: home, Progress: progress}}, nil
}

// restart empties the prompt cache by starting the server afresh, and loads the
// model so that no arm's time goes on that. A server that someone else runs
// cannot be restarted, and is not cold.
func (m model) restart(ctx context.Context) (base *url.URL, cold bool, err error) {
	m.pool.Close()
	cold = server.WouldStart(ctx, m.Projection)
	p, err := m.pool.Ensure(ctx, m.Projection)
	if err != nil {
		return nil, false, err
	}
	m.pool.Progress = nil // the first start has said where the log is
	if _, _, err := api.Complete(ctx, p, engine.Request{Messages: []engine.Message{{Role: engine.User, Text: "."}}, MaxOutput: 1}); err != nil {
		return nil, false, err
	}
	base, err = url.Parse(p.BaseURL)
	return base, cold, err
}

// descriptor is a configuration for belay that reaches the model at another address.
func (m model) descriptor(baseURL string) ([]byte, error) {
	table := m.Engine
	table.Extends, table.BaseURL, table.Server = "", baseURL, config.Server{}
	return toml.Marshal(map[string]any{"engine": map[string]config.Engine{"local": table}})
}
