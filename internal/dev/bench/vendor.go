package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// This program is its own fake vendor, since only that side sees a decision's
// whole round trip. The real binary is quadratic in its calls, and would hide us.
const vendorRole = "--bench-vendor"

// A vendorReport has each call's waits, in microseconds.
type vendorReport struct{ Hook, Permission []float64 }

func init() {
	if len(os.Args) < 5 || os.Args[1] != vendorRole {
		return
	}
	if os.Args[len(os.Args)-1] == "--version" {
		fmt.Println("2.1.240")
	} else if err := playVendor(os.Args[2], os.Args[3], os.Args[4]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A player keeps its first error, and does nothing after it.
type player struct {
	wire recording
	in   *bufio.Reader
	err  error
}

func (p *player) write(line string) {
	if p.err == nil {
		_, p.err = os.Stdout.WriteString(line)
	}
}

func (p *player) expect(part string) {
	var line string
	if p.err == nil {
		line, p.err = p.in.ReadString('\n')
	}
	if p.err == nil && !strings.Contains(line, part) {
		p.err = fmt.Errorf("got %s, want %s", line, part)
	}
}

func (p *player) ask(kind, call int, answer string) (microseconds float64) {
	line := p.wire.line(kind, call)
	began := time.Now()
	p.write(line)
	p.expect(answer)
	return time.Since(began).Seconds() * 1e6
}

func playVendor(count, wait, reportFile string) error {
	calls, noCount := strconv.Atoi(count)
	pause, noPause := time.ParseDuration(wait)
	if err := errors.Join(noCount, noPause); err != nil {
		return err
	}
	cwd, err := os.Getwd()
	p := &player{newWire(cwd), bufio.NewReader(os.Stdin), err}
	for kind, request := range []string{initializeLine: "initialize", settingsLine: "get_settings", initLine: prompt} {
		p.expect(request)
		p.write(p.wire[kind])
	}
	var report vendorReport
	for call := range calls {
		time.Sleep(pause)
		p.write(p.wire.line(toolUseLine, call))
		report.Hook = append(report.Hook, p.ask(hookLine, call, `"PreToolUse"`))
		report.Permission = append(report.Permission, p.ask(permissionLine, call, `"behavior":"allow"`))
		p.write(p.wire.line(toolResultLine, call))
	}
	p.write(p.wire[resultLine])
	if p.err != nil {
		return p.err
	}
	if _, err := io.Copy(io.Discard, p.in); err != nil {
		return err
	}
	data, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return os.WriteFile(reportFile, data, 0o600)
}
