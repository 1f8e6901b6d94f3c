package clients

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/policy"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/protocol"
)

// The test binary is the Go library's driver, so that it can be killed like the others.
const driverRole = "--play"

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != driverRole {
		os.Exit(m.Run())
	}
	play(os.Args[2])
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func show(line any) { fmt.Printf("%s\n", must(json.Marshal(line))) }

func showRefusal(err error) {
	note := Note{Note: "refused", Message: err.Error()}
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok {
		note.Message, note.Code = refusal.Reason, string(refusal.Code)
	}
	if semicolon := strings.LastIndex(note.Message, "; "); semicolon >= 0 {
		note.Fix = note.Message[semicolon+2:]
	}
	show(note)
}

func play(file string) {
	var scenario Scenario
	must(0, json.Unmarshal(must(os.ReadFile(file)), &scenario))
	vendor, _ := vendors.Find(scenario.Kind)
	run, err := runner.Start(context.Background(), vendor.Adapter, goOptions(scenario))
	if err != nil {
		showRefusal(err)
		return
	}
	answer := follow(run, scenario.Steps)
	result := run.Wait()
	recorded := bytes.Count(must(os.ReadFile(filepath.Join(result.RecordDir, "events.jsonl"))), []byte("\n"))
	show(Note{
		Note: "result", ExitCode: result.ExitCode, Answer: answer,
		Record: result.RecordDir, Patch: result.Patch, Recorded: recorded,
	})
}

func follow(run *runner.Run, steps []Step) (answer string) {
	const steerID = "steer"
	for event := range run.Events() {
		show(event)
		switch payload := event.Payload.(type) {
		case *protocol.SessionEnded:
			if final := payload.FinalAnswer; final != nil && final.Text != nil {
				answer = *final.Text
			}
		case *protocol.CommandResult:
			if *payload.ID == steerID && payload.Outcome.Refused == nil {
				show(Note{Note: "steer", Landed: string(payload.Outcome.AppliesAt)})
			}
		}
		if len(steps) == 0 || steps[0].On != event.Payload.EventName() {
			continue
		}
		for _, action := range steps[0].Do {
			name, words := action[0], strings.Join(action[1:], "")
			if name == "leave" {
				must(io.ReadAll(os.Stdin))
				return answer
			}
			command := map[string]protocol.CommandPayload{
				"steer": &protocol.Steer{Text: words}, "inject": &protocol.MessageInject{Text: words},
				"interrupt": &protocol.Interrupt{Reason: words}, "halt": &protocol.Halt{Reason: words}, "finish": &protocol.Finish{},
			}[name]
			if err := run.Send(protocol.Command{ID: name, Payload: command}); err != nil {
				showRefusal(err)
			} else if name != steerID {
				show(Note{Note: name})
			}
		}
		steps = steps[1:]
	}
	return answer
}

func goOptions(scenario Scenario) runner.Options {
	options := runner.Options{Policy: must(policy.Load(""))}
	for name, value := range scenario.Options {
		words, _ := value.(string)
		switch name {
		case "prompt":
			options.Prompt = words
		case "hermetic":
			options.Hermetic = protocol.HermeticOn
		case "credentials":
			options.Credentials = adapter.CredentialKind(words)
		case "model_endpoint":
			options.ModelEndpoint = words
		case "vendor_bin":
			options.Vendor = []string{words}
		case "workspace":
			options.Workspace = words
		case "decisions":
			options.Decisions = protocol.DecisionMode(words)
		case "image":
			options.Image = words
		case "sandbox":
			options.Sandbox = true
		case "session":
			options.Session = true
		case "decision_timeout":
			options.DecisionTimeout = must(time.ParseDuration(words))
		case "tool_timeout":
			options.ToolTimeout = must(time.ParseDuration(words))
		default:
			panic("the Go driver has no option " + name)
		}
	}
	if scenario.Decides {
		options.Decide = decide
	}
	for _, tool := range scenario.Tools {
		options.Tools = append(options.Tools, runner.Tool{Tool: tool, Func: toolFunc(tool.Name)})
	}
	return options
}

func decide(_ context.Context, call protocol.ToolRequested) protocol.Decision {
	says := func(word string) bool { return bytes.Contains(call.Input, []byte(word)) }
	switch {
	case says("hangs"):
		select {}
	case says("throws"):
		panic("a secret of the embedder's")
	case says("junk"):
		return protocol.Decision{}
	case says("denied"):
		return protocol.Deny("Not today.")
	case says("replaced") && slices.Contains(call.Operations, protocol.Shell):
		return protocol.Replace([]byte(`{"command":"touch instead"}`))
	case says("replaced"):
		return protocol.Replace([]byte(`{"text":"new"}`))
	case says("abstains"):
		return protocol.Abstain()
	}
	return protocol.Allow()
}

func toolFunc(name string) func(context.Context, json.RawMessage) (string, error) {
	return func(_ context.Context, input json.RawMessage) (string, error) {
		var given struct {
			A, B int
			Text string
		}
		must(0, json.Unmarshal(input, &given))
		switch name {
		case "add":
			return fmt.Sprintf(`{"sum":%d}`, given.A+given.B), nil
		case "echo":
			return "echo: " + given.Text, nil
		case "fail":
			panic("the order is lost")
		}
		select {}
	}
}
