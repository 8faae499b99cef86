package scenario

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drover-sched/drover/scheduler/cost"
)

// maxCostsSize is far above any table of cost factors.
const maxCostsSize = 1 << 20

// LoadCosts reads a CSV file of cost factors. Each row adds its value, times its
// quantity if there is one, to the part of the model that its scales column
// names. Other columns are for the reader.
func LoadCosts(path string) (cost.Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return cost.Model{}, fmt.Errorf("%w; check the path", err)
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxCostsSize + 1}
	model, err := readCosts(limited)
	if limited.N == 0 {
		return cost.Model{}, fmt.Errorf("%s is larger than the limit of 1 MiB; is it the right file?", path)
	}
	if err != nil {
		return cost.Model{}, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}

func readCosts(file io.Reader) (cost.Model, error) {
	var model cost.Model
	reader := csv.NewReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	reader.Comment, reader.TrimLeadingSpace = '#', true
	header, err := reader.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return model, err
	}
	columns := map[string]int{}
	for i, name := range header {
		columns[strings.ToLower(strings.TrimSpace(name))] = i
	}
	for _, name := range []string{"value", "scales"} {
		if _, ok := columns[name]; !ok {
			return model, fmt.Errorf("it has no column %q; begin it with the line factor,value,quantity,scales", name)
		}
	}
	for {
		row, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF) && model == cost.Model{}:
			return model, errors.New("nothing in it costs anything; add a row for each factor")
		case errors.Is(err, io.EOF):
			return model, nil
		case err != nil:
			return model, fmt.Errorf("%w; give each row the header's columns, with commas between them", err)
		}
		if err := addFactor(&model, row, columns); err != nil {
			line, _ := reader.FieldPos(0)
			return model, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func addFactor(model *cost.Model, row []string, columns map[string]int) error {
	if strings.Join(row, "") == "" {
		return nil // as a spreadsheet saves a blank row
	}
	amount := 1.0
	for _, name := range []string{"value", "quantity"} {
		i, ok := columns[name]
		if !ok || (name == "quantity" && row[i] == "") {
			continue
		}
		number, err := strconv.ParseFloat(strings.TrimSpace(row[i]), 64)
		if err != nil {
			return fmt.Errorf("the %s %q is not a number; write one like 0.30", name, row[i])
		}
		amount *= number
	}
	return model.Add(strings.ToLower(strings.TrimSpace(row[columns["scales"]])), amount)
}
