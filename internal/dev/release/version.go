package main

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/mod/module"
)

// npmVersion keeps the mark of uncommitted changes, which npm would drop after a "+".
func npmVersion(version string) string {
	return strings.Replace(strings.TrimPrefix(version, "v"), "+", "-", 1)
}

var releasePattern = regexp.MustCompile(`^v(\d+\.\d+\.\d+)(?:-(a|b|rc)(?:lpha|eta)?\.?(\d+))?$`)

// pythonVersion is a module's version in the normal form of PEP 440, and sorts as it does.
func pythonVersion(version string) (string, error) {
	version, dirty := strings.CutSuffix(version, "+dirty")
	release, development := version, ""
	var local []string
	if module.IsPseudoVersion(version) {
		committed, _ := module.PseudoVersionTime(version) // it has been recognised
		commit, _ := module.PseudoVersionRev(version)
		development, local = committed.Format(".dev20060102150405"), []string{"g" + commit}
		release, _, _ = strings.Cut(version, "-")
		if tag, _ := module.PseudoVersionBase(version); strings.Contains(tag, "-") {
			release, development = tag, ".post0"+development
		}
	}
	parts := releasePattern.FindStringSubmatch(release)
	if parts == nil {
		return "", fmt.Errorf("no wheel can have the version %s; tag as in v1.2.3, v1.2.3-beta.1 or v1.2.3-rc.1", release)
	}
	if dirty {
		local = append(local, "dirty")
	}
	return strings.TrimSuffix(strings.Join(parts[1:], "")+development+"+"+strings.Join(local, "."), "+"), nil
}
