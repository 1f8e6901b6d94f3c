package claude

import (
	"bytes"

	"github.com/metaharness/metaharness/internal/base/text"
)

// splitHeader parts a Markdown file's front matter from the rest.
func splitHeader(file []byte) (head, body []byte) {
	file = text.TrimBOM(file)
	rest, begins := bytes.CutPrefix(file, []byte("---"))
	head, body, ends := bytes.Cut(rest, []byte("\n---"))
	if !begins || !ends {
		return nil, file
	}
	return head, body
}

func header(file []byte) []byte {
	head, _ := splitHeader(file)
	return head
}
