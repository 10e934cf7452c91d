package config

// API holds the fields of a descriptor for a model API.
type API struct {
	BaseURL string `toml:"base_url,omitempty" json:"base_url,omitempty"`
	// APIKeyEnv names the environment variable that holds the key.
	APIKeyEnv string `toml:"api_key_env,omitempty" json:"api_key_env,omitempty"`
}
