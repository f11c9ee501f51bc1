package identity

// CutPart undoes AppendPart: it appends the first part of a key of several
// fields to dst, and returns the parts that follow.
func CutPart(dst, key []byte) (part, rest []byte) {
	for i := 0; i < len(key); i++ {
		switch key[i] {
		case ':':
			return dst, key[i+1:]
		case '\\':
			i++
		}
		dst = append(dst, key[i])
	}
	return dst, nil
}
