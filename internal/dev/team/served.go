package team

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
)

// A Served is a console in a process of its own.
type Served struct {
	*exec.Cmd
	URL string
	// FirstLink is read only of a console that is new.
	FirstLink string
}

// Serve starts `console serve` on loopback, and returns once it listens. With no address, the console must be new.
func Serve(program, data, address string) (*Served, error) {
	listen := "127.0.0.1:0"
	if address != "" {
		listen = strings.TrimPrefix(address, "http://")
	}
	s := &Served{Cmd: exec.Command(program, "console", "serve", "--data", data, "--listen", listen)}
	s.Env, s.Stderr = []string{}, os.Stderr
	out, err := s.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewReader(out)
	if s.URL, err = lastWord(lines); err == nil && address == "" {
		s.FirstLink, err = lastWord(lines)
	}
	if err != nil {
		s.Kill()
		return nil, err
	}
	return s, nil
}

func lastWord(lines *bufio.Reader) (string, error) {
	line, err := lines.ReadString('\n')
	if errors.Is(err, io.EOF) {
		return "", errors.New("the console ended before it listened")
	}
	return strings.TrimSpace(line[strings.LastIndexByte(line, ' ')+1:]), err
}

// Kill ends it with no warning.
func (s *Served) Kill() {
	_ = s.Process.Kill() // it may have ended
	_ = s.Wait()
}
