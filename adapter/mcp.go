package adapter

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
)

// An MCPServer is one entry of --mcp-config.
type MCPServer struct {
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

// ReadMCPConfigs returns the servers of all the files, by name.
func ReadMCPConfigs(configs []Document) (map[string]MCPServer, error) {
	servers, declaredIn := map[string]MCPServer{}, map[string]string{}
	for _, config := range configs {
		const shape = `want {"mcpServers":{"NAME":{"command":"…"}}}`
		var file struct {
			Servers map[string]MCPServer `json:"mcpServers"`
		}
		if err := json.Unmarshal(config.Content, &file); err != nil {
			return nil, fmt.Errorf("%w %s: %w; %s",
				advice.Flag("mcp-config"), config.Path, text.ExplainJSON(config.Content, err), shape)
		}
		if file.Servers == nil {
			return nil, fmt.Errorf("%w %s: %s", advice.Flag("mcp-config"), config.Path, shape)
		}
		if at := firstNull(config.Content); at != "" {
			return nil, fmt.Errorf("%w %s: %s: a vendor may drop a server that has a null; give that key a value, or leave it out",
				advice.Flag("mcp-config"), config.Path, at)
		}
		for _, name := range slices.Sorted(maps.Keys(file.Servers)) {
			server := file.Servers[name]
			switch earlier, twice := declaredIn[name]; {
			case twice:
				return nil, fmt.Errorf("%w %s: the server %q is also in %s; rename one",
					advice.Flag("mcp-config"), config.Path, name, earlier)
			case server.Command == "" && server.URL == "":
				return nil, fmt.Errorf(`%w %s: the server %q needs a "command" or a "url"`,
					advice.Flag("mcp-config"), config.Path, name)
			case (server.Type == "" || server.Type == "stdio") && server.Command != "":
			case server.URL == "" || !slices.Contains([]string{"http", "streamable-http", "sse", "ws"}, server.Type):
				return nil, fmt.Errorf(`%w %s: the server %q needs a "type" of http, sse or ws with a "url", or none with a "command"`,
					advice.Flag("mcp-config"), config.Path, name)
			}
			servers[name], declaredIn[name] = server, config.Path
		}
	}
	return servers, nil
}

// firstNull gives the position of one among a configuration's servers, if there is one.
func firstNull(content []byte) string {
	for decoder := jsontext.NewDecoder(bytes.NewReader(content)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return ""
		}
		if token.Kind() == 'n' && jsontext.Pointer("/mcpServers").Contains(decoder.StackPointer()) {
			return text.Position(content, int(decoder.InputOffset())-len("null"))
		}
	}
}
