package workspace

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
)

// An index file remembers a folder's nodes between processes. It says only
// that a file with this stamp has this id, which stays true for ever, so one
// that is stale, lost or damaged costs time and nothing else.
const (
	indexMagic = "belay index 1\n"
	// A record is the id, the mode, the number of kids, the length of the name and the stamp. The name and the kids follow.
	indexRecord = 20 + 4 + 4 + 4 + 32
)

func saveIndex(path string, root node) error {
	return writeAtomic(path, func(w io.Writer) {
		le := binary.LittleEndian
		b, sum := []byte(indexMagic), uint32(0)
		var save func(n node)
		save = func(n node) {
			b = append(b, n.id[:]...)
			b = le.AppendUint32(le.AppendUint32(le.AppendUint32(b, uint32(n.mode)), uint32(len(n.kids))), uint32(len(n.name)))
			for _, field := range [...]int64{n.stamp.changed, n.stamp.modified, n.stamp.size, n.stamp.inode} {
				b = le.AppendUint64(b, uint64(field))
			}
			b = append(b, n.name...)
			sum = crc32.Update(sum, crc32.IEEETable, b)
			_, _ = w.Write(b) // the buffer keeps the error for its flush
			b = b[:0]
			for _, kid := range n.kids {
				save(kid)
			}
		}
		save(root)
		_, _ = w.Write(le.AppendUint32(nil, sum))
	})
}

func loadIndex(path string) node {
	le := binary.LittleEndian
	data, _ := os.ReadFile(path)
	end := len(data) - 4
	if end < len(indexMagic) || string(data[:len(indexMagic)]) != indexMagic || crc32.ChecksumIEEE(data[:end]) != le.Uint32(data[end:]) {
		return node{}
	}
	data = data[len(indexMagic):]
	var load func() node
	load = func() node {
		field := func(i int) int64 { return int64(le.Uint64(data[32+8*i:])) }
		next := indexRecord + le.Uint32(data[28:])
		n := node{name: string(data[indexRecord:next]), id: oid(data), mode: Mode(le.Uint32(data[20:])),
			kids: make([]node, le.Uint32(data[24:])), stamp: stamp{field(0), field(1), field(2), field(3)}}
		data = data[next:]
		for i := range n.kids {
			n.kids[i] = load()
		}
		return n
	}
	return load()
}

// unchanged reports whether a walk found a node exactly as the index has it.
// A walk hands back the index's own slice for a folder in which nothing differs.
func unchanged(a, b node) bool {
	return sameEntry(a, b) && a.stamp == b.stamp && len(a.kids) == len(b.kids) && (len(a.kids) == 0 || &a.kids[0] == &b.kids[0])
}
