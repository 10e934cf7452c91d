// Package apis tests model APIs and managed servers through the real binary, against scripted servers.
package apis
