// Package ledger stores the append-only events of every run, and the little
// that runs share: spend, circuits and the rotation.
package ledger

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the store needs no cgo

	"github.com/belay/belay/internal/host/refusal"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Ledger is an open store. It is safe for concurrent use, also by several processes.
type Ledger struct{ db *sql.DB }

// Open opens the ledger in belay's state folder, creating or migrating it as needed.
func Open(ctx context.Context, home string) (*Ledger, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, refusal.Errorf("cannot make belay's state folder: %w; set BELAY_HOME to a folder that you can write", err)
	}
	path := filepath.Join(home, "ledger.db")
	// Switching a new file to WAL ignores the busy timeout, so first opens take turns.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, refusal.Errorf("cannot lock the ledger: %w; set BELAY_HOME to a folder that you can write", err)
	}
	defer lock.Close()
	dsn := url.URL{Scheme: "file", Path: path,
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := migrate(ctx, db); err != nil {
		return nil, errors.Join(fmt.Errorf("open the ledger %s: %w", path, err), db.Close())
	}
	return &Ledger{db}, nil
}

func migrate(ctx context.Context, db *sql.DB) error {
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	current, target, err := provider.GetVersions(ctx)
	switch {
	case err != nil || current == target:
		return err
	case current > target:
		return refusal.Errorf("a newer belay wrote it (format %d, and this one reads %d); upgrade belay", current, target)
	}
	_, err = provider.Up(ctx)
	return err
}

// Close releases the store.
func (l *Ledger) Close() error { return l.db.Close() }

// write runs one transaction, which excludes every other writer.
func (l *Ledger) write(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // the first error is the one to report
		return err
	}
	return tx.Commit()
}

// query returns one value for each row.
func query[T any](ctx context.Context, l *Ledger, scan func(*sql.Rows, *T) error, text string, args ...any) ([]T, error) {
	rows, err := l.db.QueryContext(ctx, text, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var v T
		if err := scan(rows, &v); err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, rows.Err()
}

func scanString(rows *sql.Rows, s *string) error { return rows.Scan(s) }
