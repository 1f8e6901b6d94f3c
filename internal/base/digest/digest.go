// Package digest writes SHA-256 digests in hex.
package digest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
)

// Of is the digest of data.
func Of(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// OfFile is the digest of a file that may be large.
func OfFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}
