package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/view/export/otlp"
)

// spanFlags send a run's spans while it goes on.
type spanFlags struct {
	endpoint  string
	content   bool
	collector *otlp.Collector
}

func (f *spanFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.endpoint, "otlp-endpoint", "", "send the run's spans to the OpenTelemetry collector at `URL`")
	set.BoolVar(&f.content, "otlp-content", false, "put prompts, answers, and calls' inputs and results in those spans")
}

func (f *spanFlags) check() (err error) {
	if f.endpoint == "" && f.content {
		return fmt.Errorf("%w needs --otlp-endpoint", advice.Flag("otlp-content"))
	}
	if f.endpoint == "" {
		return nil
	}
	if f.collector, err = otlp.NewCollector(f.endpoint, os.Getenv); err != nil {
		return fmt.Errorf("%w %w", advice.Flag("otlp-endpoint"), err)
	}
	return nil
}

// follow returns what to call when the run is over.
func (f *spanFlags) follow(run *runner.Run) (finish func()) {
	if f.collector == nil {
		return func() {}
	}
	flush := f.collector.Follow(run.RecordDir(), f.content)
	return func() {
		if err := flush(); err != nil {
			complain(err.Error())
		}
	}
}
