package tree

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

// toUTF8 returns data as UTF-8 without byte order marks, in which every line
// but the last ends in a line feed. It copies only if it has to.
func toUTF8(data []byte) ([]byte, *Fault) {
	if order := utf16Order(data); order != nil {
		if len(data)%2 != 0 {
			return nil, &Fault{Reason: "UTF-16 text that ends in half a character; save it again, best as UTF-8"}
		}
		data = fromUTF16(data, order)
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if bytes.Count(data, []byte("\r")) != bytes.Count(data, []byte("\r\n")) {
		data = replace(replace(data, "\r\n", "\n"), "\r", "\n")
	}
	// Files that were joined keep their marks.
	return replace(data, "\n"+byteOrderMark, "\n"), nil
}

func replace(data []byte, from, to string) []byte {
	if !bytes.Contains(data, []byte(from)) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(from), []byte(to))
}

// utf16Order tells UTF-16 by its mark, or by the zero half of a first character
// in ASCII. It returns nil for anything else.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	text := make([]byte, 0, len(data)/2)
	for ; len(data) > 0; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) && len(data) >= 4 {
			if pair := utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); pair != utf8.RuneError {
				r, data = pair, data[2:]
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text
}
