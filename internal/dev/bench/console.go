package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/dev/team"
	"github.com/metaharness/metaharness/internal/store/journal"
)

var (
	consoleDir      = flag.String("console-dir", "", "keep the console in `DIR`, where a later run adds only the machines that it lacks")
	consoleMachines = flag.Int("machines", 100, "how many machines push, in the console part")
	consoleEntries  = flag.Int("entries", 1_000_000, "how many entries they push in all")
)

// A consoleRig is a real `console serve`, and its admin.
type consoleRig struct {
	dir               string
	machines, entries int
	rounds            int

	served *team.Served
	admin  team.Person
}

// console fills a console through real pushes, and then times its pages and its answers.
func (b *bench) console(ctx context.Context) error {
	rig := &consoleRig{dir: cmp.Or(*consoleDir, b.dir), machines: *consoleMachines, entries: *consoleEntries, rounds: b.rounds}
	return rig.run(ctx, b.metaharness)
}

func (r *consoleRig) run(ctx context.Context, program string) (err error) {
	data, addressFile := filepath.Join(r.dir, "data"), filepath.Join(r.dir, "address")
	address, _ := os.ReadFile(addressFile) // a new console has none
	if r.served, err = team.Serve(program, data, string(address)); err != nil {
		return err
	}
	defer r.served.Kill()
	link, err := exec.Command(program, "console", "invite", "--data", data, "admin").Output()
	if err != nil {
		return err
	}
	if r.admin, err = team.Join(ctx, string(link)); err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(addressFile, []byte(r.served.URL), 0o600), r.fill(ctx)); err != nil {
		return err
	}
	if err := errors.Join(r.checkCount(ctx), r.timePages(ctx), r.timeAnswers(ctx)); err != nil {
		return err
	}
	database, err := os.Stat(filepath.Join(data, "console.db"))
	if err != nil {
		return err
	}
	fmt.Printf("the database has %d MB; the server's peak memory was %s\n", database.Size()/1e6, megabytes([]float64{peakRSS(r.served.Process.Pid)}))
	return nil
}

func (r *consoleRig) environ(number int) []string {
	return []string{"XDG_STATE_HOME=" + filepath.Join(r.dir, fmt.Sprint("machine", number))}
}

// fill has eight machines push at a time.
func (r *consoleRig) fill(ctx context.Context) error {
	began := time.Now()
	var pushes errgroup.Group
	pushes.SetLimit(8)
	added := 0
	for number := range r.machines {
		if _, err := machine.Open(r.environ(number)); err == nil {
			continue
		}
		added++
		link, err := r.admin.Link(ctx, "/api/machines", map[string]string{"name": fmt.Sprint("machine-", number), "owner": "admin"})
		if err == nil {
			_, err = machine.Enroll(ctx, r.environ(number), link, "", false)
		}
		if err != nil {
			return err
		}
		pushes.Go(func() error { return r.push(ctx, number) })
	}
	err := pushes.Wait()
	fmt.Printf("made and pushed %d entries from %d machines in %s\n", added*r.entries/r.machines, added, time.Since(began).Round(time.Second))
	return err
}

func (r *consoleRig) push(ctx context.Context, number int) error {
	dir := journal.Dir(filepath.Join(r.dir, fmt.Sprint("machine", number), "metaharness"))
	defer os.RemoveAll(dir)
	if err := writeJournal(dir, number, int64(r.entries/r.machines)); err != nil {
		return err
	}
	client, err := machine.Open(r.environ(number))
	if err != nil {
		return err
	}
	defer client.Close()
	pusher := machine.Pusher{Client: client, Hello: func() wire.Hello { return wire.Hello{} }, Tell: func(problem string) { log.Print(problem) }}
	return pusher.Once(ctx)
}

func (r *consoleRig) checkCount(ctx context.Context) error {
	var fleet struct {
		Machines []struct {
			Entries int `json:"entries"`
		} `json:"machines"`
	}
	err, total := r.admin.Get(ctx, "/api/machines", &fleet), 0
	for _, m := range fleet.Machines {
		total += m.Entries
	}
	if err == nil && total < r.entries {
		return fmt.Errorf("the console has %d entries, and should have %d", total, r.entries)
	}
	return err
}
