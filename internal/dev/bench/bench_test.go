package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/protocol"
)

func TestStatistics(t *testing.T) {
	values := []float64{40, 10, 30, 20}
	got := [...]float64{median(values), median(values[1:]), percentile(values, 50), percentile(values, 99), percentile(values[:1], 50)}
	if want := [...]float64{25, 20, 20, 40, 40}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRatioKeepsTheRoundsPaired(t *testing.T) {
	for want, arms := range map[string][2][]float64{
		"2.00x (2.00 to 2.00)": {{2, 20, 200}, {1, 10, 100}},
		"2.00x (1.00 to 3.00)": {{10, 20, 30}, {10, 10, 10}},
	} {
		if got := ratio(arms[0], arms[1]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// A line that became opaque would be timed on a cheaper path.
func TestTranscriptIsMappedWhole(t *testing.T) {
	transcript, _ := transcriptOf(3, 100_000)
	var events bytes.Buffer
	closed, err := runner.Replay(claude.Adapter{}, bytes.NewReader(transcript), &events)
	if err != nil {
		t.Fatal(err)
	}
	count := func(name string) int { return bytes.Count(events.Bytes(), []byte(`"event":"`+name+`"`)) }
	if closed.ExitCode != 0 || count("opaque") != 0 || count("tool.result") != 3 || count("usage") != 3 {
		t.Errorf("exit code %d, with the events\n%.2000s", closed.ExitCode, &events)
	}
}

func TestTheFakeVendorPlaysAWholeRun(t *testing.T) {
	home := t.TempDir()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	run, err := runner.Start(t.Context(), claude.Adapter{}, runner.Options{
		Prompt: prompt, Hermetic: protocol.HermeticOn, Credentials: adapter.NoCredential, ModelEndpoint: "http://127.0.0.1:1",
		Vendor: []string{self, vendorRole, "3", "0s", filepath.Join(home, "report.json")}, Environ: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")},
	})
	if err != nil {
		t.Fatal(err)
	}
	if result := run.Wait(); result.ExitCode != protocol.ExitOK {
		t.Errorf("exit code %d: %s", result.ExitCode, *result.Detail)
	}
}
