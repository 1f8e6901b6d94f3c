package export

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/recorded"
	"github.com/metaharness/metaharness/protocol"
)

type prediction struct {
	InstanceID string `json:"instance_id"`
	Model      string `json:"model_name_or_path"`
	Patch      string `json:"model_patch"`
}

// writePredictions writes a list to a file that ends in .json, since the grader goes by the name.
func (e *exporter) writePredictions(w io.Writer) error {
	if err := e.checkInstances(); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	var list []prediction
	asList := filepath.Ext(e.Out) == ".json"
	for _, t := range e.trials {
		p, ok := e.predict(&t)
		if !ok {
			continue
		}
		e.outcome.Runs++
		if asList {
			list = append(list, p)
		} else if err := writeLine(out, p); err != nil {
			return err
		}
	}
	if asList {
		return errors.Join(writeLine(out, list), out.Flush())
	}
	return out.Flush()
}

func writeLine(out *bufio.Writer, v any) error {
	return cmp.Or(json.MarshalWrite(out, v), out.WriteByte('\n'))
}

// checkInstances refuses what the grader would take in silence: of two predictions for an instance, it keeps one.
func (e *exporter) checkInstances() error {
	if e.InstanceID != "" && (len(e.trials) != 1 || e.trials[0].inBatch) {
		return fmt.Errorf("%w names the instance of one run; a batch's runs go by their tasks", advice.Flag("instance-id"))
	}
	for i := 1; i < len(e.trials); i++ {
		if a, b := e.trials[i-1], e.trials[i]; b.inBatch && a.Task == b.Task {
			return fmt.Errorf("the grader takes one prediction for an instance, and %s and %s are both for this one; "+
				"export each set by itself, as with --variant %s --repeat %d", a.name(), b.name(), a.Variant, a.Repeat)
		}
	}
	return nil
}

func (e *exporter) predict(t *trial) (prediction, bool) {
	if !e.readOrLeaveOut(t, nil) {
		return prediction{}, false
	}
	patch, problem := t.patch()
	if problem != "" {
		e.leaveOut(t, problem)
		return prediction{}, false
	}
	for _, warning := range t.run.Warnings {
		if warning.Code == "PATCH_INCOMPLETE" {
			e.note(t, warning.Message)
		}
	}
	if failure := t.run.Failure(); failure != "" {
		e.note(t, "its agent did not finish ("+failure+"), so the patch is what it had done by then")
	}
	if !t.inBatch && e.InstanceID == "" {
		e.note(t, "it is of no batch, so its instance_id is the run's id; --instance-id gives another")
	}
	return prediction{
		InstanceID: cmp.Or(t.Task, e.InstanceID, t.run.ID), Model: path.Join(t.run.Vendor(), t.run.Model()), Patch: patch,
	}, true
}

// patch is the agent's work, unless that says nothing about the agent.
func (t *trial) patch() (patch, problem string) {
	switch {
	case t.folder.Condition == recorded.CutOff:
		return "", t.damage()
	case t.inBatch && !t.Status.Judged() && t.Status != batch.Ungraded:
		return "", t.verdict()
	case t.Floor != nil && *t.Floor == protocol.Gap:
		return "", "its floor has a gap"
	}
	var content []byte
	t.folder.Read(record.Patch, func(f *os.File) (err error) {
		content, err = io.ReadAll(f)
		return err
	})
	switch {
	case t.isDamaged():
		return "", t.damage()
	case content == nil:
		return "", "it has no patch, as when the agent works in place; --workspace records one"
	case !utf8.Valid(content):
		return "", "its patch is not UTF-8, so no JSON string can hold it"
	}
	return string(content), ""
}
