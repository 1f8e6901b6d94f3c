package runner_test

import (
	"flag"
	"log"
	"testing"
)

// The Example needs the real vendor binary, and an example can't skip itself.
func TestMain(m *testing.M) {
	flag.Parse()
	if skip := flag.Lookup("test.skip").Value; testing.Short() && skip.String() == "" {
		if err := skip.Set("^Example$"); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
