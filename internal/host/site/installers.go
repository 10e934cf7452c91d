package site

import (
	"slices"
	"strings"
)

// offline keeps package managers from waiting for a network that is not there. pnpm would fetch the version that
// package.json pins, and retry any download for a minute. It passes these on to its scripts only if they are in capitals.
var offline = []string{"UV_OFFLINE=1", "NPM_CONFIG_MANAGE_PACKAGE_MANAGER_VERSIONS=false", "NPM_CONFIG_FETCH_RETRIES=0"}

// installerEnv returns the variables that spare package managers a needless sync or download. The user's own win.
func (s *Site) installerEnv(network bool) (pairs []string) {
	if s.synced {
		pairs = append(pairs, "UV_NO_SYNC=1")
	}
	if !network {
		pairs = append(pairs, offline...)
	}

	return slices.DeleteFunc(pairs, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")

		return s.group.machine.vars[name] != ""
	})
}
