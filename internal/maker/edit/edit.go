// Package edit turns a model's reply into changed files. A reply is applied
// exactly or refused; every error is written for the model, so that it can
// correct itself.
package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/host/workspace"
)

// Kind is what an edit does to its file.
type Kind int

// The kinds of edit.
const (
	// Search replaces the one place that matches Edit.Search. An empty Search creates the file.
	Search Kind = iota
	// Whole replaces or creates the file.
	Whole
	// Delete removes the file.
	Delete
)

// Edit is one change to one file.
type Edit struct {
	Kind Kind
	// Path is from the repository's root.
	Path            string
	Search, Replace string
	// Line is where a diff says that Search starts. It only chooses between equal matches.
	Line int
}

// Apply performs the edits in order and returns the files that differ, or
// else nothing and an error. read reports a missing file as fs.ErrNotExist.
func Apply(read func(path string) ([]byte, error), edits []Edit) ([]workspace.File, error) {
	var files []*workspace.File
	before := map[string]workspace.File{}
	current := map[string]*workspace.File{}
	for _, e := range edits {
		name, err := Clean(e.Path)
		if err != nil {
			return nil, err
		}

		if current[name] == nil {
			data, err := read(name)
			missing := errors.Is(err, fs.ErrNotExist)
			if err != nil && !missing {
				return nil, fmt.Errorf("%s cannot be edited: %w", name, err)
			}
			file := workspace.File{Path: name, Data: data, Delete: missing}

			before[name] = file
			current[name] = &file
			files = append(files, &file)
		}

		if err := e.apply(current[name]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}

	var changed []workspace.File
	for _, f := range files {
		if old := before[f.Path]; old.Delete != f.Delete || !bytes.Equal(old.Data, f.Data) {
			changed = append(changed, *f)
		}
	}

	return changed, nil
}

// apply changes f, in which Delete stands for a file that does not exist.
func (e Edit) apply(f *workspace.File) (err error) {
	switch {
	case f.Delete && (e.Kind == Delete || e.Kind == Search && !blank(e.Search)):
		return errors.New("there is no such file. Check the path; to create the file, send all of it")
	case e.Kind == Delete:
		f.Data = nil
	case e.Kind == Whole:
		f.Data, err = rewrite(f.Data, e.Replace)
	default:
		f.Data, err = replace(f.Data, e.Search, e.Replace, e.Line)
	}

	f.Delete = e.Kind == Delete
	return err
}

// A whole file that keeps under half of at least this many lines is taken for an excerpt.
const excerptFloor = 8

// rewrite replaces all of a file. Lines that stay keep their bytes.
func rewrite(content []byte, body string) ([]byte, error) {
	doc, err := open(content)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(content) {
		return nil, errors.New(
			"the file is not UTF-8, so rewriting it would change its encoding. Use a SEARCH/REPLACE block")
	}

	lines := Lines(strings.TrimPrefix(body, bom))
	if err := checkElision(doc.lines, lines); err != nil {
		return nil, err
	}
	if marksChanges(doc.lines, lines) {
		return nil, errors.New("a diff is not accepted in place of the file. Send the file without + and - marks")
	}

	was, now := nonBlank(doc.lines), nonBlank(lines)
	lacksStart := len(was) > 0 && (len(now) == 0 || (Indent(was[0]) == "" && Indent(now[0]) != ""))
	muchShorter := len(was) >= excerptFloor && 2*len(now) < len(was)
	if lacksStart || muchShorter {
		return nil, fmt.Errorf("the block has %d lines and the file %d, so it looks like an excerpt. "+
			"Send the whole file, or a SEARCH/REPLACE block", len(now), len(was))
	}

	doc.patch(0, Hunks(doc.lines, lines), lines)
	return doc.bytes(), nil
}

// marksChanges reports whether lines are a diff of the file:
// one of the file's lines has gained a minus, and another line a plus.
func marksChanges(file, lines []string) bool {
	marked := func(line, mark string) bool { return strings.HasPrefix(line, mark) && !slices.Contains(file, line) }
	return slices.ContainsFunc(lines, func(line string) bool { return marked(line, "+") }) &&
		slices.ContainsFunc(lines, func(line string) bool {
			return marked(line, "-") && !blank(line[1:]) &&
				(slices.Contains(file, line[1:]) || slices.Contains(file, strings.TrimPrefix(line, "- ")))
		})
}
