package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker/edit"
)

// interfaceChange is a definition, as it was, that its file has lost or now has with another signature.
type interfaceChange struct {
	language.Symbol
	path, note string
	resigned   bool
	// newName is set if only the name has changed, and its uses can be told by that name alone.
	newName string
	// nameRemains says that a changed file still defines the name, so a use of it need not be an old one.
	nameRemains bool
}

func (a *attempt) interfaceChanges(
	ctx context.Context, tree workspace.Tree, changed []string,
) (changes []interfaceChange, err error) {
	defined := map[string]bool{}
	for _, path := range changed {
		before, err := a.outline(ctx, a.Start, path)
		if err != nil {
			return nil, err
		}

		after, err := a.outline(ctx, tree, path)
		if err != nil {
			return nil, err
		}

		for _, symbol := range after {
			defined[symbol.Name] = true
		}
		changes = append(changes, compareOutlines(path, before, after)...)
	}

	for i := range changes {
		changes[i].nameRemains = defined[changes[i].Name]
	}

	return changes, nil
}

func compareOutlines(path string, before, after []language.Symbol) (changes []interfaceChange) {
	find := func(in []language.Symbol, like language.Symbol) int {
		return slices.IndexFunc(in, func(s language.Symbol) bool { return s.Label() == like.Label() })
	}

	gained := ""
	for _, symbol := range after {
		if find(before, symbol) < 0 {
			gained += fmt.Sprintf(" It now has `%s`.", symbol.Signature)
		}
	}

	for _, old := range before {
		i := find(after, old)
		unchanged := slices.ContainsFunc(after, func(s language.Symbol) bool { return s.Signature == old.Signature })

		switch {
		case i < 0:
			note := fmt.Sprintf("%s no longer has `%s`.%s", path, old.Name, gained)
			changes = append(changes,
				interfaceChange{Symbol: old, path: path, note: note, newName: renamedTo(old, without(after, before))})
		case old.Func && !unchanged:
			note := fmt.Sprintf("%s now has `%s`.", path, after[i].Signature)
			changes = append(changes, interfaceChange{Symbol: old, path: path, note: note, resigned: true})
		}
	}

	return changes
}

func (a *attempt) outline(ctx context.Context, tree workspace.Tree, path string) ([]language.Symbol, error) {
	source, err := a.source(ctx, tree, path)

	return declarations(path, source), err
}

// declarations is a file's outline with each signature whole, on one line, and without its comments.
func declarations(path string, source []byte) []language.Symbol {
	symbols, code := language.Outline(path, source), language.Code(path, bytes.TrimPrefix(source, []byte("\uFEFF")))
	for i, s := range symbols {
		symbols[i].Signature = strings.Join(strings.Fields(edit.Join(code[s.Start-1:max(s.Head, s.Start)])), " ")
	}

	return symbols
}
