package snapshot

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

var kindField = regexp.MustCompile(`kind["']?: *["']?(\w+)\W`)

// kindSurvey tells which kinds a text holds without parsing it, for when that fails. Only the indentation tells an
// object's own kind from that of its owner or its subject, so in doubt a kind counts.
type kindSurvey struct {
	// tail is the end of the last piece, in which a field may have begun.
	tail     []byte
	mentions map[mention]bool
	// surelyNeeded ends the survey.
	surelyNeeded bool
}

type mention struct {
	indent       int
	list, needed bool
}

func (s *kindSurvey) Write(piece []byte) (int, error) {
	const longestField = 200
	if s.surelyNeeded {
		return len(piece), nil
	}
	if s.mentions == nil {
		s.mentions = map[mention]bool{}
	}
	text := slices.Concat(s.tail, piece)
	for _, at := range kindField.FindAllSubmatchIndex(text, -1) {
		if at[1] <= len(s.tail) {
			continue
		}
		near, kind := text[max(0, at[0]-longestField):at[0]], string(text[at[2]:at[3]])
		before := near[bytes.LastIndexByte(near, '\n')+1:]
		m := mention{indent: len(bytes.TrimRight(before, `"'`)), list: kind == "List"}
		if len(bytes.Trim(before, " \t-\"'")) > 0 {
			m.indent = 0
		}
		_, m.needed = findKind(func(k knownKind) bool { return strings.EqualFold(k.kind, strings.TrimSuffix(kind, "List")) })
		s.surelyNeeded = s.surelyNeeded || m.needed && m.indent == 0
		s.mentions[m] = true
	}
	s.tail = bytes.Clone(text[max(0, len(text)-longestField):])
	return len(piece), nil
}

// needless says whether the text has objects, and only of kinds that no rehearsal reads.
func (s *kindSurvey) needless() bool {
	listsAt, itemsAt := -1, -1
	for m := range s.mentions {
		if m.list {
			listsAt = max(listsAt, m.indent)
		}
	}
	for m := range s.mentions {
		if m.indent > listsAt && (itemsAt < 0 || m.indent < itemsAt) {
			itemsAt = m.indent
		}
	}
	for m := range s.mentions {
		if m.needed && m.indent <= max(listsAt, itemsAt) {
			return false
		}
	}
	return !s.surelyNeeded && itemsAt >= 0
}
