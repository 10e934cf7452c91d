// Package loops tests the bounded and thin shapes, and each way to keep a
// worker's context, through the real binary against scripted engines.
package loops

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/belay/belay/test/rig"
)

type object = map[string]any

const mend = "sed -i 's/a - b/a + b/' calc.sh"

func newUser(t *testing.T) *rig.User {
	return rig.NewUser(t, rig.Files{
		"calc.sh":           "add() {\n  a=$1 b=$2\n  echo $((a - b))\n}\n",
		"tests/test_add.sh": ". ./calc.sh\n[ \"$(add 2 3)\" = 5 ] || { echo \"add 2 3 gave $(add 2 3)\"; exit 1; }\n",
	})
}

var runArgs = []string{"run", "Make add add.", "--verify", "sh tests/test_add.sh", "--json"}

func run(u *rig.User, flags ...string) rig.Result {
	u.T.Helper()
	return u.Belay(append(runArgs, flags...)...)
}

func encode(v any) string {
	encoded, _ := json.Marshal(v)
	return string(encoded)
}

var done = rig.Answer{Text: "Done."}

func bash(command string) rig.Answer {
	return rig.Answer{Tool: "bash", Arguments: object{"command": command}}
}

func transition(patch, action object) rig.Answer {
	return rig.Answer{Text: `{"state_patch":` + encode(patch) + `,"action":` + encode(action) + `}`}
}

func command(line string) object { return object{"tool": "bash", "command": line} }

// inOrder gives the answers one a call, and the last from then on.
func inOrder(answers ...rig.Answer) func(rig.Call) rig.Answer {
	return func(call rig.Call) rig.Answer { return answers[min(call.N, len(answers))-1] }
}

func lastMessage(call rig.Call) string {
	return gjson.Get(call.Body, "messages.@reverse.0.content").Str
}
