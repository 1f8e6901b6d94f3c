package harbor

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/world/broker"
)

// environment takes the folder that has its Dockerfile, or its files.
func (l *loader) environment(table environmentTable, dir string) Environment {
	e := l.container(table, dir)
	if e.Image == "" && e.Context == "" {
		l.refuse(fmt.Errorf("%s has no Dockerfile, and %s names no docker_image; add one of them", dir, settingsName))
	}
	if e.Context == "" {
		e.Upload = folderIfThere(dir)
	}
	return e
}

func (l *loader) container(table environmentTable, dir string) Environment {
	l.refuse(l.lacking(table, dir))
	e := Environment{
		Image: table.Image, BuildTimeout: l.seconds("build_timeout_sec", table.BuildTimeout, defaultTimeout),
		Workdir: table.Workdir, Memory: l.memory(table), Env: l.variables(table.Env), Health: l.health(table.Health),
	}
	if realpath.IsFile(filepath.Join(dir, "Dockerfile")) {
		e.Context = dir
	}
	if table.CPUs < 0 {
		l.fail("cpus", "cpus must be a positive number")
	} else if table.CPUs > 0 {
		e.CPUs = strconv.FormatFloat(table.CPUs, 'f', -1, 64)
	}
	if e.Workdir != "" && !path.IsAbs(e.Workdir) {
		l.fail("workdir", "workdir must be an absolute path, such as /app")
	}
	if path.Clean(e.Workdir) == "/" {
		e.Workdir = ""
		l.ignore("workdir", "the root can't be a workspace")
	}
	if table.StorageMB != 0 || table.Storage != "" {
		l.ignore("storage_mb", "a container's disk is not limited")
	}
	for _, given := range table.Servers {
		server := Server{Name: given.Name, URL: given.URL, Command: given.Command, Args: given.Args}
		server.Type = strings.TrimPrefix(l.oneOf("transport", given.Transport, "sse", "streamable-http", "http", "stdio"), "streamable-")
		if server.Name == "" || server.Type == "stdio" && server.Command == "" || server.Type != "stdio" && server.URL == "" {
			l.fail("mcp_servers", "an MCP server needs a name and a url or, with transport = \"stdio\", a command")
		}
		if strings.Contains(server.URL+server.Command+strings.Join(server.Args, " "), "${") { // it would be filled from the operator's
			l.refuse(unsupported("a variable filled in for the MCP server %s", server.Name))
		}
		e.Servers = append(e.Servers, server)
	}
	return e
}

// lacking is nil for an environment that one Linux container can be.
func (l *loader) lacking(table environmentTable, dir string) error {
	switch {
	case l.oneOf("os", strings.ToLower(table.OS), "linux", "windows") == "windows":
		return unsupported("Windows")
	case table.GPUs > 0:
		return unsupported("a GPU")
	case table.TPU != nil:
		return unsupported("a TPU")
	case table.SkillsDir != "":
		return unsupported("its skills_dir given to the agent")
	}
	for _, name := range []string{"docker-compose.yaml", "docker-compose.yml", "compose.yaml"} {
		if file := filepath.Join(dir, name); realpath.Exists(file) {
			return whyNoCompose(file)
		}
	}
	return nil
}

func whyNoCompose(file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return textfile.Explain(file, err)
	}
	var services []string
	if root, err := yamldoc.Parse(content); err == nil && root.IsMap() { // one that we can't read is still Compose's
		root.Each(func(key, value yamldoc.Node) {
			if key.String() == "services" {
				value.Each(func(name, _ yamldoc.Node) { services = append(services, name.String()) })
			}
		})
	}
	if len(services) > 1 || len(services) == 1 && services[0] != mainService {
		return unsupported("several containers (%s)", text.Some(services))
	}
	return unsupported("Compose, for the settings in its %s", filepath.Base(file))
}

// mainService is the agent's container.
const mainService = "main"

var oldSize = text.Pattern(`^(?i)(\d+(?:\.\d+)?) ?([kmg])i?b?$`)

func (l *loader) memory(table environmentTable) string {
	size := oldSize().FindStringSubmatch(strings.TrimSpace(table.Memory))
	switch {
	case table.MemoryMB < 0:
		l.fail("memory_mb", "memory_mb must be a positive number")
	case table.MemoryMB > 0:
		return fmt.Sprint(table.MemoryMB, "m")
	case size != nil:
		return size[1] + strings.ToLower(size[2])
	case table.Memory != "":
		l.fail("memory", "memory is %q; write a size such as \"2G\" or \"512M\"", table.Memory)
	}
	return ""
}

func (l *loader) health(table *healthTable) *Health {
	if table == nil {
		return nil
	}
	if table.Command == "" {
		l.fail("healthcheck", "a healthcheck needs a command")
	}
	return &Health{
		Command: table.Command, Retries: *cmp.Or(table.Retries, new(3)),
		Interval:      l.seconds("interval_sec", table.Interval, 5*time.Second),
		Timeout:       l.seconds("timeout_sec", table.Timeout, 30*time.Second),
		StartPeriod:   l.seconds("start_period_sec", table.StartPeriod, 0),
		StartInterval: l.seconds("start_interval_sec", table.StartInterval, 5*time.Second),
	}
}

// network gives the old key the new one's form.
func (e environmentTable) network() networkKeys {
	if e.NetworkMode == "" && e.AllowInternet != nil && !*e.AllowInternet {
		e.NetworkMode = "no-network"
	}
	return e.networkKeys
}

// hosts takes the first of some layers that says anything about the network.
func (l *loader) hosts(layers ...networkKeys) []string {
	for _, layer := range layers {
		if layer.NetworkMode == "" && layer.AllowedHosts == nil {
			continue
		}
		mode := l.oneOf("network_mode", layer.NetworkMode, "public", "no-network", "allowlist")
		if mode != "allowlist" && len(layer.AllowedHosts) > 0 {
			l.fail("allowed_hosts", `allowed_hosts needs network_mode = "allowlist" beside it`)
		}
		if mode == "public" {
			break
		}
		for _, host := range layer.AllowedHosts {
			if addressRange().MatchString(host) {
				l.refuse(unsupported("a range of addresses allowed (%s)", host))
			} else if _, err := broker.ParseHosts([]string{host}); err != nil {
				l.fail("allowed_hosts", "%q is no host; write a name such as example.com or *.example.org, or an address", host)
			}
		}
		return layer.AllowedHosts
	}
	return []string{"*"}
}

var addressRange = text.Pattern(`^[0-9a-fA-F.:]+/\d+$`)
