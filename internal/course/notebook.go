package course

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
)

// maxNotebookBytes is far above any real notebook, figures included.
const maxNotebookBytes = 64 << 20

// notebook is a file in nbformat 4.5. Fields are in alphabetical order, as Jupyter writes them.
type notebook struct {
	Cells    []cell `json:"cells"`
	Metadata struct {
		Kernelspec   json.RawMessage `json:"kernelspec,omitempty"`
		LanguageInfo json.RawMessage `json:"language_info,omitempty"`
		Exercise     string          `json:"odelab_exercise,omitempty"` // Survives the renaming of the file.
	} `json:"metadata"`
	Format      int `json:"nbformat"`
	FormatMinor int `json:"nbformat_minor"`
}

type cell struct {
	Attachments    map[string]json.RawMessage `json:"attachments,omitempty"`
	Type           string                     `json:"cell_type"`
	ExecutionCount json.RawMessage            `json:"execution_count,omitempty"`
	ID             string                     `json:"id"`
	Metadata       json.RawMessage            `json:"metadata"`
	Outputs        []output                   `json:"outputs,omitzero"`
	Source         multiline                  `json:"source"`
}

// output is what we read of a cell's output. Outputs are never written.
type output struct {
	Type  string    `json:"output_type"`
	Text  multiline `json:"text"`
	Error string    `json:"evalue"`
}

// multiline is text that a notebook holds as one string or as a list of lines.
type multiline string

func (m multiline) MarshalJSON() ([]byte, error) {
	return encodeJSON(slices.AppendSeq([]string{}, strings.Lines(string(m))))
}

func (m *multiline) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(m))
	}
	var lines []string
	err := json.Unmarshal(data, &lines)
	*m = multiline(strings.Join(lines, ""))
	return err
}

func codeCell(id string, source multiline) cell {
	return cell{Type: "code", ID: id, Source: source, Metadata: []byte("{}")}.cleared()
}

func (c cell) isCode() bool { return c.Type == "code" }

// cleared returns the cell as it was before it ran.
func (c cell) cleared() cell {
	if c.isCode() {
		c.ExecutionCount, c.Outputs = []byte("null"), []output{}
	}
	return c
}

// printed returns all that the cell printed, and its error if it had one.
func (c cell) printed() (text string, failure string) {
	var all strings.Builder
	for _, out := range c.Outputs {
		all.WriteString(string(out.Text))
		if out.Type == "error" {
			failure = out.Error + "\n"
		}
	}
	return all.String(), failure
}

func readNotebook(path string) (*notebook, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxNotebookBytes {
		return nil, fmt.Errorf("%s is over %d MiB: clear its outputs", path, maxNotebookBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var n notebook
	if err := json.Unmarshal(data, &n); err != nil {
		return nil, fmt.Errorf("%s is not a notebook: %w", path, err)
	}
	if n.Format != 4 || n.FormatMinor < 5 {
		return nil, fmt.Errorf("%s is not a notebook in format 4.5, which has cell ids: save it from JupyterLab", path)
	}
	return &n, nil
}

func encodeJSON(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(value)
	return data.Bytes(), err
}
