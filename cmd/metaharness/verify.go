package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/selftest/pack"
	"github.com/metaharness/metaharness/internal/store/audit"
	"github.com/metaharness/metaharness/internal/store/journal"
)

type verifyFlags struct {
	key, checkpoint, journal string
	witness, witnessKey      string
	clientSHA256             string
	json                     bool
}

func verifyCommand() *cobra.Command {
	f := &verifyFlags{}
	cmd := &cobra.Command{
		Use:   "verify [PATH]",
		Short: "Check the journal, a run's record or an evidence pack, and name what was changed",
		Long: `Check the journal or a run's record, and name the first entry that was edited,
dropped, reordered or cut off. Without PATH, it checks your own journal,
and that new entries can be written to it. PATH may be a run's id, or "last".

It needs only the public key. It can't show that whoever holds the private key
did not rewrite the journal, unless you kept a checkpoint elsewhere, or a console
has witnessed it.

An evidence pack is judged anew from its files. Nothing in one is signed, so
that finds mistakes and not forgery.`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	cmd.Flags().StringVar(&f.key, "key", "", "the public `KEY`, or a file that holds it (default: key.pub in the journal)")
	cmd.Flags().StringVar(&f.checkpoint, "checkpoint", "", "an earlier checkpoint's `FILE`, which the journal must extend")
	cmd.Flags().StringVar(&f.witness, "witness", "", "hold the journal to a witness's statement in this `FILE`, or with \"console\" ask your console for one")
	cmd.Flags().StringVar(&f.witnessKey, "witness-key", "", "the witness's public `KEY` (default: that of your console)")
	cmd.Flags().StringVar(&f.journal, "journal", "", "the journal's `DIR` (default: your own)")
	cmd.Flags().StringVar(&f.clientSHA256, "client-sha256", "", "the digest in `HEX` that a pack's client must have")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return withRole(harmless, cmd)
}

func (f *verifyFlags) trust() (trust journal.Trust, err error) {
	if f.checkpoint != "" {
		if trust.Earlier, err = textfile.Read(f.checkpoint); err != nil {
			return trust, fmt.Errorf("--checkpoint %w", err)
		}
		trust.Earlier = []byte(strings.ReplaceAll(string(trust.Earlier), "\r\n", "\n"))
	}
	if trust.Key = f.key; f.key != "" && !strings.HasPrefix(f.key, "metaharness+") {
		key, err := textfile.Read(f.key)
		if trust.Key = strings.TrimSpace(string(key)); err != nil {
			return trust, fmt.Errorf("--key %w", err)
		}
		if trust.Key == "" {
			return trust, fmt.Errorf("--key %s is empty; give a journal's key.pub", f.key)
		}
	}
	return trust, nil
}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	trust, err := f.trust()
	if err = errors.Join(refuseEmpty(cmd.Flags()), err); err != nil {
		return err
	}
	if digest, err := hex.DecodeString(f.clientSHA256); f.clientSHA256 != "" && (err != nil || len(digest) != sha256.Size) {
		return fmt.Errorf("--client-sha256 %q is not 64 hex digits; sha256sum prints them", f.clientSHA256)
	}
	statement, err := f.statement(cmd.Context())
	if err != nil {
		return err
	}
	if statement != nil {
		trust.Witnessed = statement.Checkpoints
	}
	release, err := takeRecords(each(args)...)
	if err != nil {
		return err
	}
	defer release()
	ownJournal := len(args) == 0 && f.journal == ""
	if state, err := xdg.State(os.Getenv); f.journal == "" && err == nil {
		f.journal = journal.Dir(state)
	} else if f.journal != "" && !journal.Holds(f.journal) {
		return fmt.Errorf("--journal %s holds no journal; name the folder that has %s", f.journal, journal.EntriesName)
	}
	if len(args) == 0 && !journal.Holds(f.journal) {
		if fault := journal.Diagnose(os.Environ()); fault != nil {
			return fault
		}
		return journal.NoneIn(f.journal)
	}
	result, err := f.verify(cmd.Context(), append(args, f.journal)[0], trust)
	if err != nil {
		return err
	}
	if statement != nil && result.OK {
		result = withWitness(result, statement)
	}
	if !ownJournal || f.key != "" {
		result.Fix = "" // it would act on another journal, or the key that was given may be the wrong one
	}
	if ownJournal {
		result = result.WithFault(journal.Diagnose(os.Environ()))
	}
	if f.json {
		err = printJSON(os.Stdout, result)
	} else {
		printVerified(result)
	}
	return failsIf(!result.OK, err)
}

func printVerified(result audit.Result) {
	word := "FAIL"
	if result.OK {
		word = "ok"
	}
	fmt.Printf("%-5s %s: %s\n", word, text.Line(result.Path, 4096), text.Inert(result.Detail))
	if result.Fix != "" {
		fmt.Println("      fix:", text.Inert(result.Fix))
	}
	printLosses(result.Losses)
	for _, limit := range result.Limits {
		fmt.Println("     ", limit)
	}
}

func printLosses(losses []journal.Loss) {
	for _, loss := range losses {
		fmt.Printf("LOSS  on record since %s: %s\n", loss.At.Local().Format(time.DateTime), text.Inert(loss.String()))
	}
}

// verify checks whatever the folder of path holds.
func (f *verifyFlags) verify(ctx context.Context, path string, trust journal.Trust) (audit.Result, error) {
	info, err := os.Stat(path)
	if err != nil {
		return audit.Result{}, textfile.Explain(path, err)
	}
	if !info.IsDir() {
		path = filepath.Dir(path)
	}
	dir, err := realpath.Abs(path)
	switch {
	case err != nil:
		return audit.Result{}, err
	case pack.Holds(dir):
		return f.verifyPack(dir)
	case f.clientSHA256 != "":
		return audit.Result{}, fmt.Errorf("--client-sha256 is for an evidence pack, and %s is not one", dir)
	}
	return audit.Verify(ctx, dir, f.journal, trust)
}

func (f *verifyFlags) verifyPack(dir string) (audit.Result, error) {
	result := audit.Result{Kind: "pack", Path: dir}
	if f.key != "" || f.checkpoint != "" || f.witness != "" {
		return result, errors.New("nothing in an evidence pack is signed; leave out --key and --checkpoint, and --witness")
	}
	report, err := pack.Verify(dir, strings.ToLower(f.clientSHA256))
	if refusal, refused := errors.AsType[*pack.Refusal](err); refused {
		result.Refusal, result.Detail = string(refusal.Code), refusal.Error()
		return result, nil
	}
	result.OK, result.Detail, result.Limits = err == nil, report.Label, report.Limits
	return result, err
}
