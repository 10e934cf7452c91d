# shellcheck shell=sh
# Sourced from the repository's root. Finds or installs Ollama, and writes the
# descriptor of the demo's engine to the file that it names in $config.
#   DEMO_WEIGHTS  hf:OWNER/NAME, or a folder of safetensors
#   DEMO_MODEL    a model that your own Ollama has already, instead of weights
cache=$PWD/.cache
config=$cache/demo/engine.toml
mkdir -p "$cache/demo"

PATH=$PATH:$cache/ollama/bin
if ! command -v ollama >/dev/null; then
	if ! command -v micromamba >/dev/null; then
		echo "The demo runs its model on Ollama. Install Ollama (https://ollama.com/download), or micromamba" >&2
		echo "so that the demo can put conda-forge's build in .cache, then run this again." >&2
		exit 1
	fi
	echo "installing Ollama from conda-forge into .cache/ollama" >&2
	micromamba create --yes --quiet --root-prefix "$cache/mamba" --prefix "$cache/ollama" \
		--override-channels --channel conda-forge 'ollama=0.24.0=cpu*' >&2
fi

# quoted writes its argument as a TOML string.
quoted() { printf '"%s"' "$(printf %s "$1" | sed 's/[\\"]/\\&/g')"; }

weights=${DEMO_WEIGHTS:-hf:HuggingFaceTB/SmolLM2-1.7B-Instruct}
[ -d "$weights" ] && weights=$(cd "$weights" && pwd)
export HF_HOME="${HF_HOME:-$cache/huggingface}"

cat >"$config" <<TOML
[engine.local]
extends = "ollama"
model = $(quoted "${DEMO_MODEL:-$(basename "$weights" | tr -c 'A-Za-z0-9.\n' -)}")
window = 8192
max_output = 1024
tools = false
TOML
[ -n "${DEMO_MODEL:-}" ] || cat >>"$config" <<TOML
thinks = false
base_url = "http://127.0.0.1:0" # a server of its own, on a free port

[engine.local.server]
weights = $(quoted "$weights")
quantize = "q4_K_M"
env = { OLLAMA_NOPRUNE = "0", HOME = $(quoted "$cache/ollama-home"), OLLAMA_MODELS = $(quoted "$cache/ollama-home/models") }
TOML
