// Package fakevendor plays a vendor's side of the wire from a script. It serves
// the offline vectors, and faults and sizes that a real binary can't show; it
// proves nothing about a real one.
//
// A script has one step on a line:
//
//	< LINE       write a line; $CWD, $HOME, $HOOK, $ID (of the last request read) and $N are filled in
//	<< TEXT      write text with no newline
//	> JSON       read a line, which must match
//	hook JSON    start the command hook with this input
//	hooked JSON  wait for that hook's reply, which must match
//	repeat N     do the steps up to "end" N times, counting in $N
//	sleep D      wait for a duration
//	version V    answer --version with this
//	eof          read to the end of stdin, which must hold no more lines
package fakevendor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/jsonmatch"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/world/hookline"
)

const role = "--metaharness-fake-vendor"

// Command starts this program as a vendor that plays the script in a file.
func Command(script string) ([]string, error) {
	self, err := os.Executable()
	return []string{self, role, script}, err
}

func init() {
	if len(os.Args) < 3 || os.Args[1] != role {
		return
	}
	status := 0
	if err := play(os.Args[2], os.Args[len(os.Args)-1] == "--version"); err != nil {
		fmt.Fprintln(os.Stderr, "fake vendor:", err)
		status = 9
	}
	syscall.Exit(status)
}

type player struct {
	in      *bufio.Reader
	cwd, id string
	hooked  chan []byte
}

func play(file string, versionOnly bool) error {
	script, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	steps := strings.Split(string(script), "\n")
	if versionOnly {
		for _, step := range steps {
			if version, ok := strings.CutPrefix(step, "version "); ok {
				fmt.Println(version)
			}
		}
		return nil
	}
	cwd, err := os.Getwd()
	if err != nil {
		return err
	}
	self, _ := os.Executable() // the hook then fails, which the test sees
	places := strings.NewReplacer("$HOME", os.Getenv("HOME"), "$HOOK", shell.Join(hookline.Command([]string{self}, scratchRoot())))
	return (&player{in: bufio.NewReader(os.Stdin), cwd: cwd, hooked: make(chan []byte, 1)}).steps(strings.Split(places.Replace(string(script)), "\n"), 0)
}

func scratchRoot() string { return filepath.Dir(os.Getenv("HOME")) }

func (p *player) hook(input string) {
	reply, err := hookline.Ask(scratchRoot(), strings.NewReader(input))
	if err != nil {
		reply.Failure = err.Error()
	}
	encoded, _ := json.Marshal(reply) // it is plain text
	p.hooked <- encoded
}

func (p *player) steps(steps []string, n int) error {
	for i := 0; i < len(steps); i++ {
		verb, rest, _ := strings.Cut(steps[i], " ")
		if verb != "repeat" {
			if err := p.step(verb, strings.NewReplacer("$CWD", p.cwd, "$ID", p.id, "$N", strconv.Itoa(n)).Replace(rest)); err != nil {
				return err
			}
			continue
		}
		times, err := strconv.Atoi(rest)
		length := slices.Index(steps[i:], "end")
		if err != nil || length < 0 {
			return errors.New(`"repeat" needs a count and an "end"`)
		}
		for n := 1; n <= times; n++ {
			if err := p.steps(steps[i+1:i+length], n); err != nil {
				return err
			}
		}
		i += length
	}
	return nil
}

func (p *player) step(verb, rest string) (err error) {
	switch verb {
	case "", "#", "version":
	case "<":
		_, err = fmt.Println(rest)
	case "<<":
		_, err = fmt.Print(rest)
	case ">":
		err = p.expect(rest)
	case "hook":
		go p.hook(rest)
	case "hooked":
		err = jsonmatch.Match([]byte(rest), <-p.hooked)
	case "sleep":
		var d time.Duration
		d, err = time.ParseDuration(rest)
		time.Sleep(d)
	case "eof":
		if more, _ := io.ReadAll(p.in); len(more) > 0 { // an error, too, is the end
			err = fmt.Errorf("want the end of stdin, and got %s", more)
		}
	default:
		err = fmt.Errorf("unknown step %q", verb)
	}
	return err
}

func (p *player) expect(want string) error {
	line, err := p.in.ReadBytes('\n')
	if err != nil {
		return fmt.Errorf("stdin ended before %s", want)
	}
	var request struct {
		ID string `json:"request_id"`
	}
	if json.Unmarshal(line, &request) == nil && request.ID != "" {
		p.id = request.ID
	}
	return jsonmatch.Match([]byte(want), line)
}
