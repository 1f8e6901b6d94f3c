package hermetic

import (
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

var rows = strings.Fields("h1a h1b h2 h3 h4 h5 h6 h7 h8 h9 h10 h11")

// A run is all that is judged.
type run struct {
	plan adapter.LaunchPlan
	seen adapter.Evidence
	pins []Pin
}

// soundRun is strict, and holds every row.
func soundRun() *run {
	return &run{
		plan: adapter.LaunchPlan{
			Version: "1.0", Verified: []string{"1.0", "1.1"},
			Env:     []adapter.Var{{Name: "HOME", Value: "/scratch/home"}},
			Scratch: adapter.Scratch{Home: "/scratch/home"}, Workdir: adapter.Workdir{Path: "/scratch/work", Scratch: true},
			Credential: adapter.Credential{Kind: adapter.APIKey, Form: adapter.APIKey},
			Declared:   adapter.Declared{Tools: []string{"Read", "Bash"}, Plugins: []string{"/team"}, MCPServers: []string{"db"}},
			Hermetic: protocol.HermeticLaunch{
				Mode: protocol.HermeticStrict, Imposed: []protocol.ImposedRow{{Row: "h3"}, {Row: "h6"}, {Row: "h11"}},
			},
		},
		seen: adapter.Evidence{
			Version: "1.0", Cwd: "/scratch/work", DefaultStyle: new(true), OtherSettings: []string{},
			Tools: []string{"Bash", "Read"}, Plugins: []string{"/team"}, MCPServers: []string{"db"},
			Credentials: []adapter.CredentialKind{adapter.APIKey}, CredentialsFinal: true, Gates: protocol.OK,
		},
		pins: []Pin{{Path: "frame.json", Before: "aa", After: "aa"}},
	}
}

func (r *run) judge() *protocol.Floor { return Judge(&r.plan, r.seen, r.pins) }

func (r *run) row(id string) protocol.FloorRow { return r.judge().Rows[slices.Index(rows, id)] }

func unavailable(row string) func(*run) {
	return func(r *run) {
		r.plan.Hermetic.Unavailable = []protocol.UnavailableRow{{Row: row, Why: "the launch can't"}}
	}
}

func unmentioned(row string) func(*run) {
	return func(r *run) {
		r.plan.Hermetic.Imposed = slices.DeleteFunc(r.plan.Hermetic.Imposed, func(i protocol.ImposedRow) bool { return i.Row == row })
	}
}

func TestEachRow(t *testing.T) {
	const ok, gap, unk = protocol.OK, protocol.Gap, protocol.Unknown
	for _, c := range []struct {
		row    string
		want   protocol.Verdict
		detail string
		change func(*run)
	}{
		{"h1a", ok, "(0)", func(r *run) { r.plan.Declared.Plugins, r.seen.Plugins = nil, []string{} }},
		{"h1a", gap, "undeclared plugins: /other", func(r *run) { r.seen.Plugins = []string{"/team", "/other"} }},
		{"h1a", gap, "did not load: /team", func(r *run) { r.seen.Plugins = []string{} }},
		{"h1a", unk, "plugins", func(r *run) { r.plan.Declared.Plugins, r.seen.Plugins = nil, nil }},
		{"h1b", gap, "Learning", func(r *run) { r.seen.DefaultStyle, r.seen.OutputStyle = new(false), "Learning" }},
		{"h1b", unk, "output style", func(r *run) { r.seen.DefaultStyle = nil }},
		{"h2", gap, "policySettings", func(r *run) { r.seen.OtherSettings = []string{"policySettings"} }},
		{"h2", unk, "settings", func(r *run) { r.seen.OtherSettings = nil }},
		{"h3", gap, "the launch can't", unavailable("h3")},
		{"h3", gap, "HOME", func(r *run) { r.plan.Env[0].Value = "/home/op" }},
		{"h3", gap, "HOME", func(r *run) { r.plan.Env = nil }},
		{"h3", unk, "does not say", unmentioned("h3")},
		{"h4", gap, "no credential", func(r *run) { r.seen.Credentials = []adapter.CredentialKind{} }},
		{"h4", unk, "credential", func(r *run) { r.seen.CredentialsFinal = false }},
		{"h4", unk, "no credential was declared", func(r *run) { r.plan.Credential = adapter.Credential{} }},
		{"h5", gap, "undeclared MCP servers: mail", func(r *run) { r.seen.MCPServers = []string{"db", "mail"} }},
		{"h5", gap, "undeclared tools: Cron", func(r *run) { r.seen.Tools = []string{"Bash", "Read", "Cron"} }},
		{"h5", gap, "did not load: Bash", func(r *run) { r.seen.Tools, r.seen.MCPServers = []string{"Read"}, nil }},
		{"h5", unk, "tools", func(r *run) { r.seen.Tools = nil }},
		{"h5", unk, "MCP servers", func(r *run) { r.seen.MCPServers = nil }},
		{"h6", gap, "the launch can't", unavailable("h6")},
		{"h6", unk, "does not say", unmentioned("h6")},
		{"h7", gap, "in place", func(r *run) { r.plan.Workdir.Scratch = false }},
		{"h7", gap, "/home/op", func(r *run) { r.seen.Cwd = "/home/op" }},
		{"h7", unk, "working directory", func(r *run) { r.seen.Cwd = "" }},
		{"h8", gap, "t1 ran", func(r *run) { r.seen.Gates, r.seen.GatesDetail = gap, "t1 ran" }},
		{"h8", unk, "", func(r *run) { r.seen.Gates = "" }},
		{"h9", ok, "1.1", func(r *run) { r.plan.Version, r.seen.Version = "", "1.1" }},
		{"h9", gap, "2.0", func(r *run) { r.seen.Version = "2.0" }},
		{"h9", gap, "2.0", func(r *run) { r.plan.Version, r.seen.Version = "2.0", "" }},
		{"h9", unk, "version", func(r *run) { r.seen.Version = "" }},
		{"h10", ok, "pins no documents", func(r *run) { r.pins = nil }},
		{"h10", gap, "frame.json", func(r *run) { r.pins[0].After = "bb" }},
		{"h10", gap, "frame.json", func(r *run) { r.pins[0].After = "" }},
		{"h11", gap, "the launch can't", unavailable("h11")},
		{"h11", unk, "does not say", unmentioned("h11")},
	} {
		t.Run(c.row+" "+string(c.want), func(t *testing.T) {
			r := soundRun()
			c.change(r)
			floor := r.judge()
			for _, row := range floor.Rows {
				if row.Row == c.row && (row.Verdict != c.want || !strings.Contains(row.Detail, c.detail)) || row.Row != c.row && row.Verdict != ok {
					t.Errorf("%s is %s: %s", row.Row, row.Verdict, row.Detail)
				}
			}
			want := c.want
			if c.row == "h6" {
				want = ok // it only advises
			}
			if floor.Verdict != want {
				t.Errorf("the floor is %s, want %s", floor.Verdict, want)
			}
		})
	}
}

func TestASoundRunHoldsTwelveRows(t *testing.T) {
	var got []string
	for _, row := range soundRun().judge().Rows {
		got = append(got, row.Row+":"+row.Evidence+":"+string(row.Verdict))
	}
	want := strings.Fields(`h1a:record:ok h1b:record:ok h2:record:ok h3:launch:ok h4:record:ok h5:record:ok
		h6:launch:ok h7:record:ok h8:record:ok h9:record:ok h10:digests:ok h11:launch:ok`)
	if !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestGating(t *testing.T) {
	for _, c := range []struct {
		mode    protocol.HermeticMode
		inPlace bool
		gating  string
		verdict protocol.Verdict
	}{
		{protocol.HermeticOff, true, "h8", protocol.OK},
		{protocol.HermeticOn, false, "h1a h1b h2 h3 h4 h5 h7 h8 h10 h11", protocol.OK},
		{protocol.HermeticOn, true, "h1a h1b h2 h3 h4 h5 h8 h10 h11", protocol.OK},
		{protocol.HermeticStrict, false, "h1a h1b h2 h3 h4 h5 h7 h8 h9 h10 h11", protocol.OK},
		{protocol.HermeticStrict, true, "h1a h1b h2 h3 h4 h5 h7 h8 h9 h10 h11", protocol.Gap},
	} {
		r := soundRun()
		r.plan.Hermetic.Mode, r.plan.Workdir.Scratch = c.mode, !c.inPlace
		floor := r.judge()
		var gating []string
		for _, row := range floor.Rows {
			if row.Gating {
				gating = append(gating, row.Row)
			}
		}
		if got := strings.Join(gating, " "); got != c.gating || floor.Verdict != c.verdict {
			t.Errorf("%s, in place %t: %s gate and the floor is %s; want %s and %s", c.mode, c.inPlace, got, floor.Verdict, c.gating, c.verdict)
		}
	}
}

// The runner asks before the launch, so silence must be no gap either.
func TestMissingEvidenceIsUnknown(t *testing.T) {
	r := soundRun()
	r.seen = adapter.Evidence{}
	floor := r.judge()
	for _, row := range floor.Rows {
		if row.Evidence == "record" && row.Verdict != protocol.Unknown {
			t.Errorf("%s is %s: %s", row.Row, row.Verdict, row.Detail)
		}
	}
	if floor.Verdict != protocol.Unknown {
		t.Errorf("the floor is %s", floor.Verdict)
	}
	r.seen.OtherSettings = []string{"userSettings"}
	if got := r.judge().Verdict; got != protocol.Gap {
		t.Errorf("with one gap among the unknowns, the floor is %s", got)
	}
}

func TestTheCredentialMustBeTheDeclaredFormAlone(t *testing.T) {
	forms := map[adapter.CredentialKind]adapter.CredentialKind{
		adapter.OperatorLogin: adapter.OAuthToken, adapter.NoCredential: adapter.APIKey,
		adapter.APIKey: adapter.APIKey, adapter.OAuthToken: adapter.OAuthToken, adapter.AuthToken: adapter.AuthToken,
		adapter.Bedrock: adapter.Bedrock, adapter.Vertex: adapter.Vertex,
	}
	for _, kind := range adapter.CredentialKinds() {
		for _, reported := range forms {
			want := protocol.Gap
			if reported == forms[kind] {
				want = protocol.OK
			}
			for _, seen := range [][]adapter.CredentialKind{{reported}, {forms[kind], reported}} {
				r := soundRun()
				r.plan.Credential, r.seen.Credentials = adapter.Credential{Kind: kind, Form: forms[kind]}, seen
				if row := r.row("h4"); row.Verdict != want {
					t.Errorf("%s declared and %v reported is %s, want %s: %s", kind, seen, row.Verdict, want, row.Detail)
				}
			}
		}
	}
}
