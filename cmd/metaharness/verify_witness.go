package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/store/audit"
)

// ownConsole is the value of --witness that asks the console where this machine is enrolled.
const ownConsole = "console"

// statement returns what the witness has signed, or nil without --witness.
func (f *verifyFlags) statement(ctx context.Context) (*wire.Statement, error) {
	if f.witness == "" && f.witnessKey != "" {
		return nil, errors.New("--witness-key checks a statement; name that with --witness")
	}
	if f.witness == "" {
		return nil, nil
	}
	key := f.witnessKey
	client, notEnrolled := machine.Open(os.Environ())
	switch {
	case notEnrolled != nil && f.witness == ownConsole:
		return nil, fmt.Errorf("--witness: %w", notEnrolled)
	case notEnrolled != nil && key == "":
		return nil, errors.New("--witness-key is missing; give the console's public key, which its machines page shows")
	case key == "":
		key = client.ConsoleKey
	}
	signed, err := f.readStatement(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("--witness %w", err)
	}
	statement, err := wire.OpenStatement(signed, key)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--witness %s: %w", f.witness, err)
	case len(statement.Checkpoints) == 0:
		return nil, fmt.Errorf("the witness has no checkpoint of %s; run `metaharness console push` there", statement.Machine)
	}
	return &statement, nil
}

func (f *verifyFlags) readStatement(ctx context.Context, client *machine.Client) (string, error) {
	if f.witness == ownConsole {
		return client.Witness(ctx)
	}
	signed, err := textfile.Read(f.witness)
	return strings.ReplaceAll(string(signed), "\r\n", "\n"), err
}

// withWitness fails a check that passed if the witness has an open alarm, and else says how far its statement reaches.
func withWitness(result audit.Result, statement *wire.Statement) audit.Result {
	if len(statement.Open) > 0 {
		result.OK, result.Limits = false, nil
		result.Detail = "the witness has an alarm that no admin has acknowledged: " + text.Line(statement.Open[0], 1000)
		return result
	}
	result.Limits = append(result.Limits, fmt.Sprintf("The witness spoke of %s, at %s.", statement.Machine, statement.At.Local().Format(time.DateTime)))
	for _, alarm := range statement.Acknowledged {
		result.Limits = append(result.Limits, "It had raised an alarm: "+text.Line(alarm, 1000))
	}
	return result
}
