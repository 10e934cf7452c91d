package config

import (
	"fmt"
	"strings"
	"time"
)

// Duration is a time span written as "90s" or "1h30m".
type Duration struct{ time.Duration }

// MarshalText writes the form that UnmarshalText reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText refuses a bare number, which could be seconds or minutes.
func (d *Duration) UnmarshalText(b []byte) error {
	v, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(string(b), " ", "")))
	if err != nil || v < 0 {
		return fmt.Errorf("%q is not a duration; write a number with its unit, such as \"90s\" or \"10m\"", b)
	}
	d.Duration = v
	return nil
}
