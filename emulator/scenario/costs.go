package scenario

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/internal/sheet"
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
	text, err := sheet.ReadText(file, 0, maxCostsSize+1)
	if err != nil {
		return cost.Model{}, fmt.Errorf("%w; check the path", err)
	}
	if len(text) > maxCostsSize {
		return cost.Model{}, fmt.Errorf("%s is larger than the limit of 1 MiB; is it the right file?", path)
	}
	model, err := readCosts(text)
	if err != nil {
		return cost.Model{}, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}

// costTable is a file of cost factors, and where its columns are.
type costTable struct {
	sheet.Header
	value, quantity, scales int
}

func readCosts(text string) (cost.Model, error) {
	for header := range sheet.Headers(text) {
		column := func(name string) int {
			return slices.IndexFunc(header.Cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
		}
		if table := (costTable{header, column("value"), column("quantity"), column("scales")}); min(table.value, table.scales) >= 0 {
			return table.read()
		}
	}
	return cost.Model{}, errors.New("no line names the columns value and scales; begin it with the line factor,value,quantity,scales")
}

func (t costTable) read() (model cost.Model, err error) {
	rows := t.Rows()
	rows.Comment = '#'
	for {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && model == cost.Model{}:
			return model, errors.New("nothing in it costs anything; add a row for each factor")
		case errors.Is(err, io.EOF):
			return model, nil
		case err != nil:
			return model, t.Locate(err)
		case sheet.IsBlank(row):
			continue
		}
		if err := t.addFactor(&model, row); err != nil {
			line, _ := rows.FieldPos(0)
			return model, fmt.Errorf("line %d: %w", t.Line+line, err)
		}
	}
}

func (t costTable) addFactor(model *cost.Model, row []string) error {
	if !t.Fits(row) {
		return fmt.Errorf("the header has %d fields and this has %d; put fields that hold %q in quotes", len(t.Cells), len(row), t.Separator)
	}
	value, err := t.number(row, t.value)
	quantity := 1.0
	if err == nil && t.quantity >= 0 && strings.TrimSpace(row[t.quantity]) != "" {
		quantity, err = t.number(row, t.quantity)
	}
	if err != nil {
		return err
	}
	return model.Add(strings.ToLower(strings.TrimSpace(row[t.scales])), value*quantity)
}

func (t costTable) number(row []string, column int) (float64, error) {
	name, text := strings.TrimSpace(t.Cells[column]), strings.TrimSpace(row[column])
	if sheet.MayBeThousands(text) && (strings.Contains(text, ",") || t.Separator == ';') {
		return 0, fmt.Errorf("the %s %q may have decimals or thousands; drop the separator, or add a fourth decimal", name, text)
	}
	number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || !(number >= 0) {
		return 0, fmt.Errorf("the %s %.40q is not a number of 0 or more; write one like 0.30", name, text)
	}
	return number, nil
}
