package attach

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/shell"
)

// Telemetry points the vendor's own OpenTelemetry at a collector.
type Telemetry struct {
	Endpoint string
	Token    string // the bearer
}

const endpointVariable = "OTEL_EXPORTER_OTLP_ENDPOINT"

func (t Telemetry) validate() error {
	u, err := url.Parse(t.Endpoint)
	switch {
	case t == Telemetry{}:
	case t.Endpoint == "":
		return errors.New("--otlp-token-file is the bearer for --otlp-endpoint; give that too")
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("--otlp-endpoint must be the http or https URL of an OTLP/HTTP collector, such as http://127.0.0.1:4318")
	case u.User != nil || u.RawQuery != "":
		return errors.New("--otlp-endpoint holds a user, a password or a query, which would end up in the settings; give a bearer with --otlp-token-file")
	case strings.Contains(u.Path, "/v1/logs") || strings.Contains(u.Path, "/v1/metrics") || strings.Contains(u.Path, "/v1/traces"):
		return errors.New("--otlp-endpoint is the collector's base URL; leave out /v1/ and what follows")
	case strings.ContainsFunc(t.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("--otlp-token-file must hold the bearer token alone, on one line")
	}
	return nil
}

// settings keep the bearer out of a file that may be shared or committed: the
// vendor reads it from headersFile (live: attach/telemetry).
func (t Telemetry) settings(headersFile string) (all []setting) {
	if t.Endpoint == "" {
		return nil
	}
	for _, variable := range []string{
		"CLAUDE_CODE_ENABLE_TELEMETRY=1", "OTEL_LOGS_EXPORTER=otlp", "OTEL_METRICS_EXPORTER=otlp", "OTEL_TRACES_EXPORTER=none",
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", endpointVariable + "=" + t.Endpoint,
		"OTEL_LOG_USER_PROMPTS=0", "OTEL_LOG_ASSISTANT_RESPONSES=0", "OTEL_LOG_TOOL_DETAILS=0", "OTEL_LOG_TOOL_CONTENT=0", "OTEL_LOG_RAW_API_BODIES=0",
	} {
		name, value, _ := strings.Cut(variable, "=")
		all = append(all, setting{[]string{"env", name}, value})
	}
	if t.Token != "" {
		all = append(all, setting{[]string{"otelHeadersHelper"}, shell.Join([]string{"cat", headersFile})})
	}
	return all
}

func (t Telemetry) writeHeaders(file string, mode fs.FileMode) error {
	if t.Token == "" {
		_ = os.Remove(file) // an earlier setup may have left one
		return nil
	}
	headers, err := json.Marshal(map[string]string{"Authorization": "Bearer " + t.Token})
	if err != nil {
		return err
	}
	return writeFile(file, headers, mode)
}
