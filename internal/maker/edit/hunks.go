package edit

// Hunk says that old lines [From, To) became new lines [NewFrom, NewTo).
type Hunk struct{ From, To, NewFrom, NewTo int }

// Past this many pairs of lines, all between the first difference and the last is one hunk.
const maxPairs = 16 << 20

// Hunks lists the runs of lines that differ, in order and with no context.
func Hunks(before, after []string) []Hunk {
	head := 0
	for head < len(before) && head < len(after) && before[head] == after[head] {
		head++
	}
	a, b := before[head:], after[head:]
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if len(a)*len(b) > maxPairs {
		return []Hunk{{head, head + len(a), head, head + len(b)}}
	}
	common := commonLengths(a, b)
	var hunks []Hunk
	for i, j := 0, 0; i < len(a) || j < len(b); {
		same := func() bool { return i < len(a) && j < len(b) && a[i] == b[j] }
		if same() {
			i, j = i+1, j+1
			continue
		}
		h := Hunk{From: head + i, NewFrom: head + j}
		for (i < len(a) || j < len(b)) && !same() {
			if j == len(b) || i < len(a) && common[i+1][j] >= common[i][j+1] {
				i++
			} else {
				j++
			}
		}
		h.To, h.NewTo = head+i, head+j
		hunks = append(hunks, h)
	}
	return hunks
}

// commonLengths gives, for each i and j, the longest subsequence common to a[i:] and b[j:].
func commonLengths(a, b []string) [][]uint16 {
	table := make([][]uint16, len(a)+1)
	table[len(a)] = make([]uint16, len(b)+1)
	for i := len(a) - 1; i >= 0; i-- {
		table[i] = make([]uint16, len(b)+1)
		for j := len(b) - 1; j >= 0; j-- {
			if a[i] == b[j] {
				table[i][j] = table[i+1][j+1] + 1
			} else {
				table[i][j] = max(table[i+1][j], table[i][j+1])
			}
		}
	}
	return table
}
