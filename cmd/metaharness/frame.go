package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/protocol"
)

func frameCommand() *cobra.Command {
	var write bool
	seal := alwaysJSON(&cobra.Command{
		Use:   "seal FILE",
		Short: "Print the frame in FILE with a digest that shows later edits; - is stdin",
		Args:  exactly(1),
		RunE:  func(_ *cobra.Command, args []string) error { return sealFrame(args[0], write) },
	})
	seal.Flags().BoolVarP(&write, "write", "w", false, "replace FILE instead of printing")
	return verbGroup("frame", "Work with frames: files that say what one step of a workflow may do", withRole(harmless, seal))
}

func sealFrame(path string, write bool) error {
	data, err := readFileOrStdin(path)
	if err != nil {
		return err
	}
	frame, err := protocol.SealFrame(data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if !write || path == "-" {
		return printJSON(os.Stdout, frame)
	}
	var sealed bytes.Buffer
	if err := printJSON(&sealed, frame); err != nil {
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return renameio.WriteFile(path, sealed.Bytes(), 0o644)
}

func readFileOrStdin(path string) ([]byte, error) {
	if path == "-" {
		return textfile.ReadFrom("stdin", os.Stdin)
	}
	return textfile.Read(path)
}
