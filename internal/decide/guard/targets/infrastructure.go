package targets

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

func (c command) kubernetes() Place {
	l := c.parse(options.Exact("context,kube-context= kubeconfig= s,server,kube-apiserver= cluster= n,namespace= f,filename= l,selector= o,output= p,patch= c,container= k,kustomize="))
	// These send it past the context's own cluster.
	c.doubtIf(l.Has("kube-apiserver", "cluster"))
	context := c.flag(l, "kube-context")
	if context == "" && c.Name == "helm" {
		c.doubtIf(c.variable("HELM_KUBEAPISERVER") != "")
		context = c.variable("HELM_KUBECONTEXT")
	}
	if context != "" {
		return named(context)
	}
	paths := filepath.SplitList(c.setting(l, "kubeconfig", "KUBECONFIG"))
	if len(paths) == 0 {
		paths = []string{c.inHome(".kube/config")}
	}
	for _, path := range paths {
		if path != "" && context == "" {
			context = c.currentContext(c.configuration(path))
		}
	}
	return named(context)
}

func (c command) currentContext(kubeconfig string) (context string) {
	root, err := yamldoc.Parse([]byte(kubeconfig))
	if err == nil {
		root.Each(func(key, value yamldoc.Node) {
			if key.String() == "current-context" {
				context = value.String()
			}
		})
		err = root.Err()
	}
	c.doubtIf(err != nil)
	return context
}

func (c command) aws() Place {
	l := c.parse(options.Getopt("profile="))
	if profile := c.flag(l, "profile"); profile != "" {
		return named(profile)
	}
	// Keys in the environment come before any profile, and belong to none.
	c.doubtIf(c.variable("AWS_ACCESS_KEY_ID") != "")
	// Which of the two wins depends on the tool and its version.
	if place := named(c.variable("AWS_PROFILE"), c.variable("AWS_DEFAULT_PROFILE")); len(place.Names) > 0 {
		return place
	}
	return named("default")
}

func (c command) gcloud() Place {
	l := c.parse(options.Exact("project= configuration= flags-file="))
	c.doubtIf(l.Has("flags-file"))
	for _, operand := range l.Operands {
		// A full name, a bucket and a project itself are found without the project in force.
		name := c.text(operand)
		c.doubtIf(name == "projects" || strings.Contains(name, "/") || options.Among(name, "organizations folders"))
	}
	if project := c.setting(l, "project", "CLOUDSDK_CORE_PROJECT"); project != "" {
		return named(project)
	}
	folder := cmp.Or(c.variable("CLOUDSDK_CONFIG"), c.inHome(".config/gcloud"))
	active := c.setting(l, "configuration", "CLOUDSDK_ACTIVE_CONFIG_NAME")
	if active == "" {
		active = cmp.Or(strings.TrimSpace(c.configuration(folder, "active_config")), "default")
	}
	return named(iniValue(c.configuration(folder, "configurations", "config_"+active), "core", "project"))
}

func iniValue(file, section, key string) (value string) {
	inSection := false
	for line := range strings.Lines(file) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			inSection = line == "["+section+"]"
		} else if name, rest, _ := strings.Cut(line, "="); inSection && strings.TrimSpace(name) == key {
			value = strings.TrimSpace(rest)
		}
	}
	return value
}

func (c command) azure() Place {
	l := c.parse(options.Getopt("subscription= ids= scope= account-name= connection-string= vault-name="))
	// These find a resource in whichever subscription it is.
	c.doubtIf(l.Has("ids", "scope", "account-name", "connection-string", "vault-name"))
	given := c.flag(l, "subscription")
	c.switched = c.switched && given == ""
	var profile struct {
		Subscriptions []struct {
			ID, Name  string
			IsDefault bool
		}
	}
	// A subscription has a name and an ID, and only this file links the two.
	file := c.configuration(cmp.Or(c.variable("AZURE_CONFIG_DIR"), c.inHome(".azure")), "azureProfile.json")
	c.doubtIf(json.Unmarshal(text.TrimBOM([]byte(file)), &profile) != nil)
	for _, s := range profile.Subscriptions {
		if given == "" && s.IsDefault || given != "" && (strings.EqualFold(given, s.ID) || strings.EqualFold(given, s.Name)) {
			return Place{Names: []string{s.Name}, Alias: s.ID}
		}
	}
	return Place{}
}

func (c command) terraform() Place {
	l := c.parse(options.SingleDash("chdir= state= var= var-file= target= replace= lock-timeout= parallelism= out="))
	c.doubtIf(l.Has("state") || len(l.Operands) == 0)
	if len(l.Operands) > 1 {
		switch verb := c.text(l.Operands[0]); {
		case options.Among(verb, "workspace env"):
			return named(c.text(l.Operands[len(l.Operands)-1]))
		case verb == "apply":
			return Place{} // a saved plan names its own workspace
		}
	}
	if workspace := c.variable("TF_WORKSPACE"); workspace != "" {
		return named(workspace)
	}
	data := cmp.Or(c.variable("TF_DATA_DIR"), ".terraform")
	if !filepath.IsAbs(data) {
		data = filepath.Join(c.flag(l, "chdir"), data)
	}
	return named(cmp.Or(strings.TrimSpace(c.configuration(data, "environment")), "default"))
}
