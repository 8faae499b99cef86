// Package yamlfile reads the YAML files that users write, strictly and with
// errors of one line.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxSize is far above any file that a person writes.
const maxSize = 4 << 20

// Load decodes the file at path into v, which holds the defaults.
func Load(path string, v any) error {
	return Read(path, func(text []byte) error { return Decode(text, v) })
}

// Read hands the text of the file at path to decode, and names the file in its error.
func Read(path string, decode func(text []byte) error) error {
	text, err := Text(path)
	if err != nil {
		return err
	}
	if err := decode(text); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Text returns what a file that a user has named holds, unless it is too large to be the right one.
func Text(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; check the path", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s is larger than the limit of 4 MiB; is it the right file?", path)
	}
	return text, err
}

// rewordings put the decoder's errors, which speak of Go, in the terms of the file.
var rewordings = []struct {
	from *regexp.Regexp
	to   string
}{
	{regexp.MustCompile(`field (.*) not found in type .*`), `unknown key "$1"; check its spelling and indentation`},
	{regexp.MustCompile("cannot unmarshal !!\\w+ (`.*`) into u?int.*"), `$1 is not a whole number; write one like 4, without quotes`},
	{regexp.MustCompile("cannot unmarshal !!\\w+ (`.*`) into float.*"), `$1 is not a number; write one like 0.25, without quotes`},
	{regexp.MustCompile(`cannot unmarshal .* into \[\].*`), `a list belongs here; begin each item with "- "`},
	{regexp.MustCompile(`cannot unmarshal !!(map|seq) into (string|bool|u?int|float).*`), `a single value belongs here`},
	{regexp.MustCompile(`found character that cannot start any token`), "found a tab, or text that begins with `, @ or %; indent with spaces, and put such text in quotes"},
	{regexp.MustCompile(`mapping values are not allowed in this context`), `found a colon where no key can be; check the indentation, follow each key here and above with a plain space, and put text that has ": " in quotes`},
}

func reword(message string) error {
	for _, r := range rewordings {
		message = r.from.ReplaceAllString(message, r.to)
	}
	return errors.New(strings.ReplaceAll(strings.TrimPrefix(message, "yaml: "), "\n", `\n`))
}

// Decode is Load for text in memory. An unknown key is an error that gives its line.
func Decode(text []byte, v any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(v)
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		return reword(wrong.Errors[0])
	}
	if errors.Is(err, io.EOF) {
		return nil // an empty file keeps the defaults
	}
	if err != nil {
		return reword(err.Error())
	}
	var second any
	if err := decoder.Decode(&second); second != nil || (err != nil && !errors.Is(err, io.EOF)) {
		return errors.New(`there is more after "---"; keep one document in a file`)
	}
	return nil
}
