package state

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/belay/belay/internal/host/text"
)

// maxDepth is twice the nesting of the deepest valid reply.
const maxDepth = 8

//go:embed notes.schema.json
var notesSource []byte

var notesSchema = sync.OnceValue(func() *jsonschema.Schema {
	const name = "belay:state"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(notesSource))
	compiler := jsonschema.NewCompiler()
	if err = errors.Join(err, compiler.AddResource(name, doc)); err != nil {
		panic(err)
	}
	return compiler.MustCompile(name)
})

// conforms holds the model's notes against their closed schema.
func conforms(notes []byte) error {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(notes))
	if err != nil {
		return err
	}
	if err := notesSchema().Validate(doc); err != nil {
		// The first line names the schema, and the rest come in no fixed order.
		problems := strings.Split(err.Error(), "\n")[1:]
		slices.Sort(problems)
		return errors.New("the state would break its schema: " + text.Line(strings.Join(problems, " "), 400))
	}
	return nil
}

// wellFormed refuses what encoding/json would let through in silence: a key
// that appears twice, and nesting past any real use.
func wellFormed(data []byte) error {
	if !json.Valid(data) {
		return errors.New("that is not valid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return walk(decoder, 0)
}

func walk(d *json.Decoder, depth int) error {
	token, err := d.Token()
	if _, nested := token.(json.Delim); err != nil || !nested {
		return err
	}
	if depth == maxDepth {
		return fmt.Errorf("the JSON nests deeper than %d levels", maxDepth)
	}
	seen := map[json.Token]bool{}
	for d.More() {
		if token == json.Delim('{') {
			key, err := d.Token()
			if err != nil {
				return err
			}
			if seen[key] {
				return fmt.Errorf("the key %q appears twice in one object", text.Line(fmt.Sprint(key), 40))
			}
			seen[key] = true
		}
		if err := walk(d, depth+1); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}

// encode leaves <, > and & as they are, since code is full of them and each escape costs tokens.
func encode(v any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings, numbers and decoded JSON always encode
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
