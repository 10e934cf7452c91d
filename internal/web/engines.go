package web

import (
	"net/http"

	"github.com/belay/belay/internal/policy"
)

// Engine is one engine as it stands.
type Engine struct {
	Name, Kind, Version string
	Billing             policy.Billing
	// Health is one word, and Problem ends in the next step.
	Health, Problem string
	// Circuit is set while the engine is left alone.
	Circuit *policy.Circuit
	Levels  []Level
}

// Level is what an engine does when it is asked for one effort.
type Level struct {
	Requested, Achieved policy.Effort
	Tier                policy.Tier
	Model               string
	Price               policy.Price
	PriceEstimated      bool
}

type enginesPart struct {
	Engines []Engine
}

func (s *Server) engines(r *http.Request) (part, error) {
	engines, err := s.Engines(r.Context())
	return part{template: "engines", data: enginesPart{engines}}, err
}
