package adapter

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
)

// FilledMCP is --mcp-config with each ${NAME} and ${NAME:-default} filled in.
type FilledMCP struct {
	Configs []Document
	Servers map[string]MCPServer
	secrets []string // those of the values that look like one
	// Unset names the first variable that has no value. Such a one stays as it was written.
	Unset error
}

var variableReference = text.Pattern(`\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)

// FillMCPConfigs takes a variable from --env, or else from the operator's environment. The
// value then need not be in the vendor's environment, which the agent's shell inherits.
func FillMCPConfigs(spec Spec, host Host) (FilledMCP, error) {
	servers, err := ReadMCPConfigs(spec.MCPConfigs)
	if err != nil {
		return FilledMCP{}, err
	}
	host.Env = slices.Concat(host.Env, spec.Env)
	f := &mcpFiller{host: host, written: servers}
	for _, config := range spec.MCPConfigs {
		if config.Content, err = f.fillFile(config); err != nil {
			return FilledMCP{}, fmt.Errorf("%w %s: %w", advice.Flag("mcp-config"), config.Path, err)
		}
		f.Configs = append(f.Configs, config)
	}
	if f.Servers, err = ReadMCPConfigs(f.Configs); err != nil {
		return FilledMCP{}, fmt.Errorf("%w, once its variables are filled in", err)
	}
	return f.FilledMCP, nil
}

// MaskIn keeps the secrets among the values out of a run's record. The plan must have its credential.
func (f FilledMCP) MaskIn(plan *LaunchPlan) {
	plan.Masked = append(plan.Masked, f.secrets...)
	for _, secret := range f.secrets {
		if slices.Contains(plan.Credential.Secrets, secret) {
			plan.Credential.Exposure = "--mcp-config hands it to a server, from which a shell can read it"
		}
	}
}

type mcpFiller struct {
	FilledMCP
	host    Host
	written map[string]MCPServer
}

// fillFile changes the strings in place, so that keys which only a vendor knows are kept.
func (f *mcpFiller) fillFile(config Document) ([]byte, error) {
	var filled []byte
	var copied int64
	decoder := jsontext.NewDecoder(bytes.NewReader(config.Content))
	for started := false; !started || decoder.StackDepth() > 0; started = true {
		if decoder.PeekKind() != '"' {
			if _, err := decoder.ReadToken(); err != nil {
				return nil, err
			}
			continue
		}
		quoted, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		written, _ := jsontext.AppendUnquote(nil, quoted) // the decoder has checked it
		if !variableReference().Match(written) || !atServerValue(decoder) {
			continue
		}
		value, err := f.fill(string(written), config.Path, slices.Collect(decoder.StackPointer().Tokens()))
		if err != nil {
			return nil, err
		}
		filled = append(filled, config.Content[copied:decoder.InputOffset()-int64(len(quoted))]...)
		if filled, err = jsontext.AppendQuote(filled, value); err != nil {
			return nil, fmt.Errorf("a variable in %q is not UTF-8 text; set it anew", text.Line(string(written), 80))
		}
		copied = decoder.InputOffset()
	}
	return append(filled, config.Content[copied:]...), nil
}

// atServerValue reports whether the string just read is one that starts or reaches a server.
func atServerValue(decoder *jsontext.Decoder) bool {
	kind, read := decoder.StackIndex(decoder.StackDepth())
	isKey := kind == '{' && read%2 == 1
	keys := slices.Collect(decoder.StackPointer().Tokens())
	return !isKey && len(keys) >= 3 && keys[0] == "mcpServers" &&
		slices.Contains([]string{"command", "args", "env", "url", "headers"}, keys[2])
}

func (f *mcpFiller) fill(written, file string, keys []string) (filled string, err error) {
	server, field, key := keys[1], keys[2], keys[len(keys)-1]
	filled = variableReference().ReplaceAllStringFunc(written, func(reference string) string {
		parts := variableReference().FindStringSubmatch(reference)
		name := parts[1]
		fallback, hasFallback := strings.CutPrefix(parts[2], ":-")
		value, set := f.host.LookupEnv(name)
		_, serversOwn := f.written[server].Env[name]
		switch {
		case value == "" && hasFallback:
			return fallback
		case !set && serversOwn && field == "args": // for a shell that the server starts in
			return reference
		case !set:
			f.Unset = cmp.Or(f.Unset, fmt.Errorf(
				"%w %s: the server %q uses ${%s}, which is not set; export it, or write ${%[4]s:-default}",
				advice.Flag("mcp-config"), file, server, name))
			return reference
		case variableReference().MatchString(value):
			err = fmt.Errorf("the value of %s holds a ${…} of its own, which a vendor would fill in again; change it", name)
		case !strings.HasPrefix(value, "/") && (LooksSecret(name, value) || LooksSecret(key, value)):
			f.secrets = append(f.secrets, value)
		}
		return value
	})
	return filled, err
}
