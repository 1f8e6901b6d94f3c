package claude

import (
	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
)

// releases are the versions that pass the live vectors, the pin first. Each
// hash is the npm registry's dist.integrity for that package.
var releases = []struct {
	version   string
	integrity map[string]string
}{
	{"2.1.240", map[string]string{
		"linux-x64":        "sha512-cyQBaMWj9svNFgO07Xu24CB2F/KMv/PTGm8KwX9mcOYR5m1VO7IQQ2HB+dWh6zG02FOfSeKLd/Rbw+wsuIecaA==",
		"linux-arm64":      "sha512-pzI3/EiPTkORSy4YcKy9r7ICrl5KjDZJLvIh8H6dIWR4KFzXZ0CPZakRqtWNr79HzJCczAz1DiSzbipbqHvMUg==",
		"linux-x64-musl":   "sha512-VE2aEzHlIjrvMbDvtBWAT5c/rRp8ILGqY3kjYynhXuqoqRe85N7FTY+dPhdafhaGvkOWcQJLh+6pUHJDkVXynQ==",
		"linux-arm64-musl": "sha512-4UDt7OOgbDQJGL9ejCUjfsbyh1LUaqmdKbcyBfW8oMIiovWe1cbCkdAxIIg2AywTlYV/lkIIU6036qJgQEXoCg==",
		"darwin-arm64":     "sha512-r0rSze2908DMAdrdS7anrSukxxyH5RYWlCWFV9BIYHgl9U/vHMPHj2bpbQASV0CWUz3bVpJWAaldrbeT0znLIA==",
		"darwin-x64":       "sha512-vFQraAqoIs/bIP6BpN8r8lP0Rety8g6J1ZoeWeyjCWj8FktvcAuM665NnzSk4juxiB4t/9h189UO3YB18MbPTA==",
	}},
	{"2.1.358", map[string]string{
		"linux-x64":        "sha512-hJzq7K+oWwLZAe6VlpCAvk2WE3ZQKybzSveBE3a+9VD5ICQHkoc+J5wu1aiabJuTafMImHES9i9CQYI6LfF1KA==",
		"linux-arm64":      "sha512-Ygp6cwBQruDgABJMGuNqU9vzBke06TY2XnS6TWr+7LgQfiKSBwqrrTFmKCICdVQRZIw1+Z8OToxAMqvUq+caEg==",
		"linux-x64-musl":   "sha512-4tCEWyxuCRkLzTjMtkGpLcbHZPBKBbZ0Wv/EgXGQEln1CGYOmo1Vv6lJ50dzXUAMryX0qF7YQp/BMDDna7eqxA==",
		"linux-arm64-musl": "sha512-5Pep2fW9+VIUCm02ZZGPMealGtbLFRvCQQFboxEml0q3SxGb4UXFzBtRb5LKW27aqBVRjmW40K/06P6ADmOGdA==",
		"darwin-arm64":     "sha512-ygAGn2BPSlrr3kACiuPG5P3keIb4MEJaUFVWIdquH2Y+3cTrIwWKCowp1HqBfQi3UUS+q0YCMK0v3LqucM0Q2A==",
		"darwin-x64":       "sha512-4+KFh39Rxp5rUTftGUZS4abMb0rtfyhvRVd/6NWoktIBsE+lmfMMVMmGipq1NKS+oUIRRyvpqfkBM54PYA9quw==",
	}},
}

// Distribution implements [adapter.Adapter].
func (Adapter) Distribution() adapter.Distribution {
	dist := adapter.Distribution{
		Program: "claude",
		Binary:  "claude",
		ProbeEnv: []string{
			"ANTHROPIC_API_KEY=" + wire.PlaceholderKey, "ANTHROPIC_BASE_URL=http://127.0.0.1:1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		},
	}
	for _, release := range releases {
		packages := map[string]adapter.Package{}
		for platform, integrity := range release.integrity {
			packages[platform] = adapter.Package{Spec: "@anthropic-ai/claude-code-" + platform + "@" + release.version, Integrity: integrity}
		}
		dist.Releases = append(dist.Releases, adapter.Release{Version: release.version, Packages: packages})
	}
	return dist
}

func verifiedVersions() []string {
	var versions []string
	for _, release := range releases {
		versions = append(versions, release.version)
	}
	return versions
}
