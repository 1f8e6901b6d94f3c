package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// A history is one machine's journal in the making. It is written here, and not by
// package journal, so that its entries can be spread over 90 days.
type history struct {
	machine int
	random  *mathrand.Rand
	lines   bytes.Buffer
	size    int64
	hashes  []tlog.Hash
}

func (h *history) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, index := range indexes {
		hashes = append(hashes, h.hashes[index])
	}
	return hashes, nil
}

func sessionName(machine, session int) string {
	return fmt.Sprintf("session-%03d-%04d", machine, session)
}

// writeJournal gives a machine sessions of 100 calls, after a first one of up to 2,500.
func writeJournal(dir string, machine int, entries int64) error {
	h := &history{machine: machine, random: mathrand.New(mathrand.NewPCG(uint64(machine), 0))}
	const span = 90 * 24 * time.Hour
	start := time.Now().Add(-span - 24*time.Hour)
	for session, calls := 0, 2500; h.size < entries; session, calls = session+1, 100 {
		at := start.Add(span/time.Duration(entries)*time.Duration(h.size) + time.Duration(h.random.Int64N(int64(8*time.Hour))))
		for call := 0; call < calls && h.size < entries; call++ {
			at = at.Add(time.Duration(h.random.Int64N(int64(10 * time.Second))))
			decided := h.call(sessionName(machine, session))
			returned := decided.Next(journal.Returned)
			returned.Outcome = &journal.Outcome{Failed: h.random.IntN(20) == 0}
			if err := errors.Join(h.add(decided, at), h.add(returned, at.Add(time.Millisecond))); err != nil {
				return err
			}
		}
	}
	return h.save(dir)
}

func (h *history) call(session string) journal.Entry {
	enforced := h.machine%2 == 0
	e := journal.Entry{
		Surface: journal.Surfaces()[h.machine%4], Kind: journal.Decided, Run: session, Call: "toolu_" + rand.Text(),
		Asked:   journal.Asked{Tool: "Bash", Resource: "tool:Bash", Dir: fmt.Sprintf("/home/dev/project%d", h.machine%7)},
		Verdict: protocol.VerdictAllow, Enforced: &enforced, Decision: journal.Allow, DecidedBy: protocol.ByPolicy,
	}
	switch n := h.random.IntN(100); {
	case n < 3:
		e.Command, e.Verdict = fmt.Sprintf("git push --force origin topic%d", h.random.IntN(5000)), protocol.VerdictBlock
		e.Findings = protocol.Findings{{
			Code: fmt.Sprintf("RULE_%d", h.random.IntN(40)), Verdict: e.Verdict, Part: e.Command,
			Message: "it would overwrite the remote's history", Safer: "Push to a new branch.",
		}}
		if enforced {
			e.Decision = journal.Deny
		}
	case n < 50:
		e.Command = fmt.Sprintf("go test ./internal/package%d -run TestCase%d", h.random.IntN(300), h.random.IntN(100_000))
	default:
		e.Tool, e.Resource = "Read", "tool:Read"
		e.Paths = []string{fmt.Sprintf("%s/src/module%d/file%d.ts", e.Dir, h.random.IntN(300), h.random.IntN(20_000))}
	}
	return e
}

func (h *history) add(e journal.Entry, at time.Time) error {
	e.Format, e.Seq, e.At, e.Host, e.User = journal.Format, h.size+1, at.UTC(), fmt.Sprintf("host%d", h.machine), "dev"
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	hashes, err := tlog.StoredHashes(h.size, line, h)
	h.lines.Write(append(line, '\n'))
	h.size, h.hashes = h.size+1, append(h.hashes, hashes...)
	return err
}

func (h *history) save(dir string) error {
	private, public, noKey := note.GenerateKey(rand.Reader, "metaharness")
	signer, noSigner := note.NewSigner(private)
	root, noRoot := tlog.TreeHash(h.size, h)
	if err := errors.Join(noKey, noSigner, noRoot, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	checkpoint, err := note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\nbytes %020d\n", journal.Format, h.size, root, h.lines.Len())}, signer)
	for name, content := range map[string][]byte{journal.EntriesName: h.lines.Bytes(), "checkpoint": checkpoint, "key.pub": []byte(public)} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return err
}
