package runner

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/protocol"
)

func (req *request) readDocuments() (err error) {
	if req.FrameFile != "" {
		if req.Frame, err = req.readFrame("frame", req.FrameFile); err != nil {
			return err
		}
	} else if req.Frame != nil {
		if err := req.Frame.Verify(); err != nil {
			return err
		}
	}
	if _, err := req.readAll("policy", filesOf(req.Policy), true); err != nil {
		return err
	}
	if req.spec.Context, err = req.readAll("context", req.Context, true); err != nil {
		return err
	}
	if req.spec.MCPConfigs, err = req.readAll("mcp-config", req.MCPConfigs, false); err != nil {
		return err
	}
	if req.spec.SystemPrompt, err = req.readIfNamed("system-prompt-file", req.SystemPromptFile); err != nil {
		return err
	}
	if req.spec.Agents, err = req.readIfNamed("agents", req.Agents); err != nil {
		return err
	}
	return cmp.Or(req.addHarborServers(), req.readImages(), req.readOutputSchema(), req.readOwnTools())
}

func (req *request) readFrame(flag advice.Flag, path string) (*protocol.Frame, error) {
	file, err := req.read(flag, path, true)
	if err != nil {
		return nil, err
	}
	frame, err := protocol.LoadFrame(file.Content)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", flag, path, err)
	}
	return frame, nil
}

func (req *request) readIfNamed(flag advice.Flag, path string) (*adapter.Document, error) {
	if path == "" {
		return nil, nil
	}
	document, err := req.read(flag, path, true)
	if err == nil && len(bytes.TrimSpace(document.Content)) == 0 {
		err = fmt.Errorf("%w %s: it is empty; fill it in, or leave the flag out", flag, path)
	}
	return &document, err
}

func (req *request) readImages() (err error) {
	var images []protocol.Image
	for _, path := range req.PromptImages {
		images = append(images, protocol.Image{Path: path})
	}
	req.spec.Images, err = loadImages(images)
	return flagError("prompt-image", err)
}

func (req *request) readAll(flag advice.Flag, paths []string, pin bool) ([]adapter.Document, error) {
	var documents []adapter.Document
	for _, path := range paths {
		document, err := req.read(flag, path, pin)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func (req *request) read(flag advice.Flag, path string, pin bool) (adapter.Document, error) {
	content, err := textfile.Read(path)
	if err != nil {
		return adapter.Document{}, flagError(flag, err)
	}
	abs, err := filepath.Abs(path)
	// A pipe, as from <(…), has been read once and for all.
	if pin && realpath.IsFile(path) {
		req.pins = append(req.pins, hermetic.Pin{Path: abs, Before: digest.Of(content)})
	}
	return adapter.Document{Path: abs, Content: content}, err
}

func (req *request) readOutputSchema() error {
	if req.Frame != nil {
		req.spec.OutputSchema = req.Frame.Handoff.Schema
	}
	if req.OutputSchema == "" {
		return nil
	}
	file, err := req.read("output-schema", req.OutputSchema, false)
	if err != nil {
		return err
	}
	var object struct{}
	if err := json.Unmarshal(file.Content, &object); err != nil || jsontext.Value(file.Content).Kind() != '{' {
		return fmt.Errorf("%w %s: %w; it must hold a JSON Schema",
			advice.Flag("output-schema"), req.OutputSchema, text.ExplainJSON(file.Content, cmp.Or(err, errors.New("not an object"))))
	}
	if req.spec.OutputSchema != nil && !loosejson.Same(req.spec.OutputSchema, file.Content) {
		return fmt.Errorf("%w differs from the schema of the frame's handoff; drop the flag",
			advice.Flag("output-schema"))
	}
	req.spec.OutputSchema = file.Content
	return nil
}
