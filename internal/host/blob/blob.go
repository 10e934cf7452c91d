// Package blob stores logs, requests, patches and receipts by digest, so that
// events can name them and they can travel between machines.
package blob

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// Digest is the SHA-256 of a blob, in hex.
type Digest string

// Sum is the digest that data has, or would have, in a store.
func Sum(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest(hex.EncodeToString(sum[:]))
}

// Store is a folder of immutable blobs. Several processes may share one.
type Store struct{ Dir string }

// Path is where the blob lies once it is stored.
func (s Store) Path(d Digest) string {
	return filepath.Join(s.Dir, filepath.Base(string(d)))
}

// Put stores data durably.
func (s Store) Put(data []byte) (Digest, error) {
	return s.PutReader(bytes.NewReader(data))
}

// PutReader stores all that r yields, in bounded memory.
func (s Store) PutReader(r io.Reader) (Digest, error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return "", err
	}
	tmp, err := os.CreateTemp(s.Dir, ".new-")
	if err != nil {
		return "", err
	}
	defer os.Remove(tmp.Name())
	defer tmp.Close()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(tmp, hash), r); err != nil {
		return "", err
	}
	if err := tmp.Sync(); err != nil {
		return "", err
	}
	d := Digest(hex.EncodeToString(hash.Sum(nil)))
	return d, os.Rename(tmp.Name(), s.Path(d))
}

// Get returns a blob, after checking it against its digest.
func (s Store) Get(d Digest) ([]byte, error) {
	data, err := os.ReadFile(s.Path(d))
	if err != nil {
		return nil, err
	}
	if Sum(data) != d {
		return nil, fmt.Errorf("%s is damaged: its content does not match its name", s.Path(d))
	}
	return data, nil
}

// Sweep deletes each blob that is not to be kept and was stored before the given time.
func (s Store) Sweep(keep map[Digest]bool, before time.Time) error {
	entries, err := os.ReadDir(s.Dir)
	if os.IsNotExist(err) {
		return nil
	}
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && !keep[Digest(entry.Name())] && info.ModTime().Before(before) {
			err = errors.Join(err, os.Remove(filepath.Join(s.Dir, entry.Name())))
		}
	}
	return err
}
