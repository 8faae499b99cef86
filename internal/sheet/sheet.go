// Package sheet reads tables as people and spreadsheets save them: with any usual
// separator and line end, a byte-order mark, and titles above the header.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText returns up to limit bytes of text, without a byte-order mark. Knowing
// its likely size saves copying a large one.
func ReadText(r io.Reader, likely, limit int64) (string, error) {
	var text strings.Builder
	text.Grow(int(min(likely, limit)))
	_, err := io.Copy(&text, io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit))
	if !strings.Contains(text.String(), "\n") {
		return strings.ReplaceAll(text.String(), "\r", "\n"), err // "CSV (Macintosh)"
	}
	return text.String(), err
}

// A header is looked for this far into a file.
const (
	maxTitleLines  = 100
	maxHeaderBytes = 16 << 10
)

// Header is a line that may name a table's columns.
type Header struct {
	Line      int
	Text      string
	Separator rune
	Cells     []string
	// Body is the text below it.
	Body string
}

// Headers yields the first lines of a text, each split by every separator that it holds.
func Headers(text string) iter.Seq[Header] {
	return func(yield func(Header) bool) {
		number, offset := 0, 0
		for line := range strings.Lines(text) {
			if number, offset = number+1, offset+len(line); number > maxTitleLines || len(line) > maxHeaderBytes {
				return
			}
			for _, separator := range ",;\t|" {
				if !strings.ContainsRune(line, separator) {
					continue
				}
				cells, _ := newReader(line, separator).Read()
				if !yield(Header{number, line, separator, cells, text[offset:]}) {
					return
				}
			}
		}
	}
}

// Rows returns a reader of the body. It counts lines from the header, and takes rows of any width.
func (h Header) Rows() *csv.Reader { return newReader(h.Body, h.Separator) }

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// Locate gives an error of [Header.Rows] its line in the file, and a remedy.
func (h Header) Locate(err error) error {
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		return fmt.Errorf(`line %d: %w; put the field in quotes, and write each " in it twice`, h.Line+bad.StartLine, bad.Err)
	}
	return err
}

// Fits reports whether a row has the header's columns, blank ones at the end aside.
func (h Header) Fits(row []string) bool {
	common := min(len(row), len(h.Cells))
	return IsBlank(row[common:]) && IsBlank(h.Cells[common:])
}

// IsBlank reports whether cells hold only white space.
func IsBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

var thousands = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)

// MayBeThousands reports whether a number such as 1,449 reads both with decimals and with thousands.
func MayBeThousands(number string) bool { return thousands.MatchString(number) }
