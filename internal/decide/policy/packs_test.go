package policy

import (
	"path/filepath"
	"strings"
	"testing"
)

const shopPack = `format: metaharness.rules/1
codes: {SHOP_PURGE: {meaning: orders are purged, safer: Archive them.}}
tools: [{programs: [shopctl], stop: {SHOP_PURGE: [purge]}}]
examples: {SHOP_PURGE: [shopctl purge, shopctl wipe]}`

func TestOurPacksAreOnUnlessTheUserSaysOtherwise(t *testing.T) {
	newProject(t).gives(`
		REQUIRE_APPROVAL/KUBE_DELETE ssh host kubectl delete ns shop
		REQUIRE_APPROVAL/REGISTRY_PUBLISH mcp:x/run {"command":"npm publish"}
		ALLOW npm publish --dry-run`)
	newProject(t, "USER", `{packs: {off: [kubernetes]}, commands: [{match: npm publish, verdict: WARN}, {match: gh repo delete, verdict: WARN, code: FORGE_DELETE}]}`).gives(`
		ALLOW kubectl delete ns shop
		WARN npm publish
		WARN gh repo delete a
		REQUIRE_APPROVAL npm unpublish shop`)
	newProject(t, "USER", `packs: {off: ["*"]}`).gives("ALLOW npm publish")
	newProject(t, ".metaharness.yaml", `{packs: {off: ["*"]}, commands: [{match: npm, verdict: WARN}]}`).gives("REQUIRE_APPROVAL npm publish")
}

func TestATeamsPack(t *testing.T) {
	p := newProject(t, "USER", "unbound: observe", "rules/shop.yaml", shopPack,
		".metaharness.yaml", "packs: {add: [rules/shop.yaml]}\nresources: {'shop:live': {SHOP_PURGE: BLOCK}}")
	p.gives(`
		REQUIRE_APPROVAL/SHOP_PURGE shopctl purge
		BLOCK@shop:live shopctl purge
		WARN kubectl delete ns shop
		BLOCK/SELF_PROTECTION Write rules/shop.yaml`)
	found, _ := Find("", p.env, p.dir)
	want := Problem{filepath.Join(p.root, "rules/shop.yaml"), 4, `"shopctl wipe": want SHOP_PURGE, got pass`}
	if got := found.PackProblems(); len(got) != 1 || got[0] != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFaultyPacksAndTargetsAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		"packs: [shop.yaml]":          "write `packs: {add:",
		"packs: {off: [k8s]}":         "kubernetes",
		"packs: {add: [missing.yml]}": "there is no pack at",
		"packs: {add: [.git]}":        "there is no pack at",
		"packs: {add: [bad.yaml]}":    "bad.yaml: line 2,",
		"packs: {add: [" + strings.Repeat("shop.yaml,", maxPacks+1) + "]}":    "may add 32 packs",
		"targets: {prod: {k8s: [a]}}":                                         "kubernetes",
		"targets: {prod: {}}":                                                 "one word and its places",
		"targets: {prod: {aws: []}}":                                          "a list of names",
		"targets: {prod: {database: ['db:5432']}}":                            "a host alone",
		"targets: {prod: {aws: [" + strings.Repeat("a,", maxPlaces+1) + "]}}": "1000 places",
	} {
		p := newProject(t, ".metaharness.yaml", content, "shop.yaml", shopPack, "bad.yaml", strings.ReplaceAll(shopPack, "SHOP_PURGE", "KUBE_DELETE"))
		if _, err := Find("", p.env, p.dir); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ".metaharness.yaml: line 1,") {
			t.Errorf("%.50s: got %v, want %s", content, err, want)
		}
	}
}

func TestABindingOfAPackThatIsOff(t *testing.T) {
	for code, isIdle := range map[string]bool{"AWS_*": true, "AWS_DELETE": true, "*_DELETE": false, "KUBE_*": false} {
		p := newProject(t, "USER", `{packs: {off: [aws]}, resources: {"*": {"`+code+`": BLOCK}}}`)
		if got := p.found().Problems(p.dir); (len(got) == 1 && strings.Contains(got[0].Message, "switches aws off")) != isIdle {
			t.Errorf("%s: got %v", code, got)
		}
	}
}
