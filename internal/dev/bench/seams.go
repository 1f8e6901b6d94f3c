package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/internal/world/survey"
)

// seamsAlone is the adapter's own plan for --stock, with nothing of ours beside the vendor.
// It is the least that any program with these two seams could take.
func (c *cell) seamsAlone(ctx context.Context, home string, env []string) (*exec.Cmd, error) {
	spec := adapter.Spec{
		Prompt: prompt, Stock: true, Hermetic: "on", Credentials: adapter.NoCredential, ModelEndpoint: c.modelURL,
	}
	host := survey.Host(ctx, claude.Adapter{}, spec, env, adapter.Workdir{Path: c.work})
	host.Vendor, host.Version, host.Scratch = []string{c.vendor}, c.version, scratch.Layout(filepath.Dir(home))
	plan, err := claude.Adapter{}.PlanLaunch(spec, host)
	if err != nil {
		return nil, err
	}
	for _, file := range plan.Copies {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file.To), 0o700), os.WriteFile(file.To, file.Content, 0o600))
	}
	cmd := child.Command(ctx, "", nil, plan.Argv...)
	for _, v := range plan.Env {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
	stdin, noStdin := cmd.StdinPipe()
	key, into, noPipe := os.Pipe()
	if err := errors.Join(err, noStdin, noPipe); err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.ExtraFiles = &yesSayer{stdin: stdin}, []*os.File{key}
	_, noKey := into.WriteString(plan.Credential.Piped)
	_, noPrompt := fmt.Fprintf(stdin, opening, []byte(plan.Hook), prompt)
	return cmd, errors.Join(noKey, noPrompt, into.Close())
}

const opening = `{"type":"control_request","request_id":"1","request":{"subtype":"initialize","hooks":%s}}
{"type":"user","message":{"role":"user","content":%q}}
`

// A yesSayer takes the vendor's output, and lets each call through both seams unread.
type yesSayer struct {
	stdin   io.WriteCloser
	partial []byte // a line that has not ended
}

func (y *yesSayer) Write(output []byte) (int, error) {
	y.partial = append(y.partial, output...)
	for {
		line, rest, ended := bytes.Cut(y.partial, []byte("\n"))
		if !ended {
			return len(output), nil
		}
		y.partial = rest
		if err := y.answer(line); err != nil {
			return 0, err
		}
	}
}

func (y *yesSayer) answer(line []byte) error {
	if bytes.Contains(line, []byte(`"type":"result"`)) {
		return y.stdin.Close()
	}
	if !bytes.HasPrefix(line, []byte(`{"type":"control_request"`)) {
		return nil
	}
	request := loosejson.Glean[struct {
		ID string `json:"request_id"`
	}](line)
	answer := `{}`
	if bytes.Contains(line, []byte(permissionPrompt)) {
		answer = `{"behavior":"allow"}`
	}
	const reply = `{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":%s}}` + "\n"
	_, err := fmt.Fprintf(y.stdin, reply, request.ID, answer)
	return err
}

// These mark a call's two requests.
const (
	hookCallback     = `"hook_event_name":"PreToolUse"`
	permissionPrompt = `"subtype":"can_use_tool"`
)
