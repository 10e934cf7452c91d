package blob

import (
	"os"
	"testing"
)

func TestADamagedBlobIsNotReturned(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	digest, err := store.Put([]byte("a patch"))
	if data, getErr := store.Get(digest); err != nil || getErr != nil || string(data) != "a patch" {
		t.Fatal(string(data), err, getErr)
	}
	if err := os.WriteFile(store.Path(digest), []byte("another"), 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := store.Get(digest); err == nil {
		t.Fatalf("got %q", data)
	}
}
