// Consolebench fills a real `console serve` through real pushes, and then times its pages and its answers.
//
//	go run ./internal/dev/consolebench -metaharness "$(command -v metaharness)"
//
// With -dir it keeps the console there, and a later run adds only the machines that it lacks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/dev/team"
	"github.com/metaharness/metaharness/internal/store/journal"
)

type bench struct {
	program, dir      string
	machines, entries int
	rounds            int

	served *team.Served
	admin  team.Person
}

func main() {
	b := &bench{}
	flag.StringVar(&b.program, "metaharness", "metaharness", "the binary to measure")
	flag.StringVar(&b.dir, "dir", "", "where to keep the console (default: a temporary folder)")
	flag.IntVar(&b.machines, "machines", 100, "how many push")
	flag.IntVar(&b.entries, "entries", 1_000_000, "from all of them")
	flag.IntVar(&b.rounds, "n", 20, "how often each page and an answer are timed")
	other := flag.String("hook-beside", "", "time only the hook, beside that of this other binary")
	flag.Parse()
	run := func() error { return b.run(context.Background()) }
	if *other != "" {
		run = func() error { return b.timeHook(*other) }
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "consolebench"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	data, addressFile := filepath.Join(b.dir, "data"), filepath.Join(b.dir, "address")
	address, _ := os.ReadFile(addressFile) // a new console has none
	if b.served, err = team.Serve(b.program, data, string(address)); err != nil {
		return err
	}
	defer b.served.Kill()
	link, err := exec.Command(b.program, "console", "invite", "--data", data, "admin").Output()
	if err != nil {
		return err
	}
	if b.admin, err = team.Join(ctx, string(link)); err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(addressFile, []byte(b.served.URL), 0o600), b.fill(ctx)); err != nil {
		return err
	}
	err = b.checkCount(ctx)
	if err == nil && b.rounds > 0 {
		err = errors.Join(b.timePages(ctx), b.timeAnswers(ctx))
	}
	if err != nil {
		return err
	}
	database, err := os.Stat(filepath.Join(data, "console.db"))
	if err != nil {
		return err
	}
	fmt.Printf("the database has %d MB; the server's peak memory was %s\n", database.Size()/1e6, b.peakMemory())
	return nil
}

func (b *bench) environ(number int) []string {
	return []string{"XDG_STATE_HOME=" + filepath.Join(b.dir, fmt.Sprint("machine", number))}
}

// fill has eight machines push at a time.
func (b *bench) fill(ctx context.Context) error {
	began := time.Now()
	var pushes errgroup.Group
	pushes.SetLimit(8)
	added := 0
	for number := range b.machines {
		if _, err := machine.Open(b.environ(number)); err == nil {
			continue
		}
		added++
		link, err := b.admin.Link(ctx, "/api/machines", map[string]string{"name": fmt.Sprint("machine-", number), "owner": "admin"})
		if err == nil {
			_, err = machine.Enroll(ctx, b.environ(number), link, "", false)
		}
		if err != nil {
			return err
		}
		pushes.Go(func() error { return b.push(ctx, number) })
	}
	err := pushes.Wait()
	fmt.Printf("made and pushed %d entries from %d machines in %s\n", added*b.entries/b.machines, added, time.Since(began).Round(time.Second))
	return err
}

func (b *bench) push(ctx context.Context, number int) error {
	dir := journal.Dir(filepath.Join(b.dir, fmt.Sprint("machine", number), "metaharness"))
	defer os.RemoveAll(dir)
	if err := writeJournal(dir, number, int64(b.entries/b.machines)); err != nil {
		return err
	}
	client, err := machine.Open(b.environ(number))
	if err != nil {
		return err
	}
	defer client.Close()
	pusher := machine.Pusher{Client: client, Hello: func() wire.Hello { return wire.Hello{} }, Tell: func(problem string) { log.Print(problem) }}
	return pusher.Once(ctx)
}

func (b *bench) checkCount(ctx context.Context) error {
	var fleet struct {
		Machines []struct {
			Entries int `json:"entries"`
		} `json:"machines"`
	}
	err, total := b.admin.Get(ctx, "/api/machines", &fleet), 0
	for _, m := range fleet.Machines {
		total += m.Entries
	}
	if err == nil && total < b.entries {
		return fmt.Errorf("the console has %d entries, and should have %d", total, b.entries)
	}
	return err
}

func (b *bench) peakMemory() string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.served.Process.Pid)) // only Linux has it
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return "not measured"
	}
	return fmt.Sprintf("%d MB", kibibytes*1024/1e6)
}
