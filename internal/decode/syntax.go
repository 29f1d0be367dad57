package decode

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// syntaxTraps pair the library's complaints with the line that usually causes them.
// Its own line number is often that of the enclosing block.
var syntaxTraps = []struct {
	complaint, line *regexp.Regexp
	mend            string
}{
	{
		regexp.MustCompile(`tab character|cannot start any token`), regexp.MustCompile(`^[ -]*\t`),
		"is indented with a tab: use spaces",
	},
	{
		regexp.MustCompile(`not allowed in this context|did not find expected|could not find`), regexp.MustCompile(`^([ -]*|[^#"']*:)\x{a0}`),
		"has no-break spaces: use plain spaces",
	},
	{
		regexp.MustCompile(`cannot start any token`), regexp.MustCompile("^ *```"),
		"is a Markdown fence: remove it",
	},
	{
		regexp.MustCompile(`alphabetic or numeric|cannot start any token`), regexp.MustCompile(`^[^#"']*([:,-] +|\[)(\*\W|@)`),
		"has a value that starts with * or @: put it in quotes",
	},
}

// explainSyntax adds the cause to an error of the YAML library, where the text shows one.
func explainSyntax(err error, data []byte) error {
	complaint := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(complaint, "exceeded max depth") {
		return errTooDeep
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return errors.New("it holds zero bytes, as a binary file or UTF-16 with no byte-order mark does: save it as UTF-8")
	}
	if number := firstLine(data, func(line []byte) bool { return !utf8.Valid(line) }); number > 0 {
		return fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", number)
	}
	if number := firstLine(data, func(line []byte) bool { return bytes.ContainsFunc(line, isControl) }); number > 0 {
		return fmt.Errorf("line %d has a control character, such as a terminal's colour code: remove it", number)
	}
	for _, trap := range syntaxTraps {
		if !trap.complaint.MatchString(complaint) {
			continue
		}
		if number := firstLine(data, trap.line.Match); number > 0 {
			return fmt.Errorf("not valid YAML: line %d %s (%s)", number, trap.mend, complaint)
		}
	}
	doubt := ""
	if !bytes.HasSuffix(data, []byte("\n")) || strings.Contains(complaint, "end of stream") {
		doubt = "; or is the file cut off?"
	}
	return fmt.Errorf("not valid YAML: %.200s: check the indentation, colons, quotes and brackets there%s", complaint, doubt)
}

func isControl(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\n\r\u0085", r) }

// firstLine counts from 1, and returns 0 if no line matches.
func firstLine(data []byte, matches func([]byte) bool) int {
	number := 0
	for line := range bytes.Lines(data) {
		if number++; matches(line) {
			return number
		}
	}
	return 0
}
