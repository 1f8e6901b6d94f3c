package journal

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

const writerRole = "JOURNAL_TEST_WRITER"

// As a writer, the test binary appends without end, and prints each entry once
// it is acknowledged.
func TestMain(m *testing.M) {
	if path := os.Getenv(holderRole); path != "" {
		holdLock(path)
	}
	name := os.Getenv(writerRole)
	if name == "" {
		os.Exit(m.Run())
	}
	j, err := Open(os.Environ())
	for n := 0; err == nil; n++ {
		call := fmt.Sprintf("%s-%d", name, n)
		if err = j.Append(Entry{Call: call, Asked: Asked{Command: strings.Repeat("x", n%3*6000)}}); err == nil {
			_, err = fmt.Println(call)
		}
	}
	panic(err)
}

type fixture struct {
	*testing.T
	env []string
	dir string
}

func newFixture(t *testing.T, entries int) fixture {
	state := t.TempDir()
	f := fixture{t, []string{"XDG_STATE_HOME=" + state, PrincipalVariable + "=ci"}, Dir(filepath.Join(state, "metaharness"))}
	for n := 1; n <= entries; n++ {
		testkit.Must(t, f.add(Entry{Call: fmt.Sprint("call-", n)}))
	}
	return f
}

func (f fixture) add(entry Entry) error {
	j, err := Open(f.env)
	testkit.Must(f.T, err)
	defer j.Close()
	return j.Append(entry)
}

func (f fixture) read(name string) []byte {
	return testkit.Read(f.T, f.dir, name)
}

func (f fixture) write(name string, data []byte) {
	testkit.Must(f.T, os.WriteFile(filepath.Join(f.dir, name), data, 0o600))
}

func (f fixture) entries() (all []Entry) {
	testkit.Must(f.T, Read(f.Context(), f.dir, func(line Line) error {
		entry, err := line.Entry()
		all = append(all, entry)
		return err
	}, nil))
	return all
}

// finds wants a problem that holds the words, or with none, no problem.
func (f fixture) finds(trust Trust, words string) Audit {
	f.Helper()
	audit, err := Verify(f.dir, trust)
	testkit.Must(f.T, err)
	if !strings.Contains(audit.Problem, words) || words == "" && audit.Problem != "" {
		f.Errorf("verify found %q, want %q", audit.Problem, words)
	}
	return audit
}

func TestEachDamageIsNamedAtEachEntry(t *testing.T) {
	const size = 7
	f := newFixture(t, size)
	f.finds(Trust{}, "")
	whole := slices.Collect(bytes.Lines(f.read(EntriesName)))
	for i := range size {
		edited, swapped, last := slices.Clone(whole), slices.Clone(whole), i == size-1
		edited[i] = bytes.Replace(whole[i], []byte("call-"), []byte("CALL-"), 1)
		damages := map[string][][]byte{
			"entry %d was edited":                       edited,
			"entry %d is cut off":                       append(whole[:i:i], whole[i][:20]),
			"a line was added in the place of entry %d": slices.Insert(slices.Clone(whole), i, []byte("{}\n")),
			"y %d is cut off":                           whole[:i],
		}
		if !last {
			swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
			damages["entry %d is out of order"], damages["entry %d was dropped"] = swapped, slices.Delete(slices.Clone(whole), i, i+1)
		}
		for problem, lines := range damages {
			f.write(EntriesName, bytes.Join(lines, nil))
			f.finds(Trust{}, fmt.Sprintf(problem, i+1))
		}
	}
	f.write(EntriesName, bytes.Join(append(whole, whole[0]), nil))
	f.finds(Trust{}, "added in the place of entry 8")
	f.write(EntriesName, bytes.TrimSpace(bytes.Join(whole, nil)))
	f.finds(Trust{}, "entry 7 is cut off")
}

func TestAPipeForACheckpointIsDamageAndNoWait(t *testing.T) {
	f := newFixture(t, 1)
	path := filepath.Join(f.dir, checkpointName)
	testkit.Must(t, os.Remove(path))
	testkit.Must(t, syscall.Mkfifo(path, 0o600))
	f.finds(Trust{}, "its checkpoint: it is missing or empty")
}

func TestAnAppendHidesNoDamage(t *testing.T) {
	for problem, damage := range map[string]func([]byte) []byte{
		"entry 2 was edited":   func(b []byte) []byte { return bytes.Replace(b, []byte("call-2"), []byte("call-9"), 1) },
		"entry 3 was edited":   func(b []byte) []byte { return b[:len(b)-9] },
		"the place of entry 4": func(b []byte) []byte { return append(b, "{}\n"...) },
		"entry 1 was dropped":  func([]byte) []byte { return nil },
	} {
		f := newFixture(t, 3)
		f.write(EntriesName, damage(f.read(EntriesName)))
		testkit.Must(t, f.add(Entry{Call: "later"}))
		f.finds(Trust{}, problem)
	}
}

func TestOnlyWhatWasSignedIsBuiltOn(t *testing.T) {
	f, forged := newFixture(t, 3), newFixture(t, 3)
	key, signed := string(f.read(publicKeyName)), f.read(checkpointName)
	f.write(hashesName, nil)
	testkit.Must(t, f.add(Entry{})) // the hashes can be made again
	f.finds(Trust{}, "")

	f.write(checkpointName, signed)
	for _, name := range []string{EntriesName, hashesName, checkpointName, publicKeyName} {
		f.write(name, forged.read(name))
		if err := f.add(Entry{}); name != EntriesName && (err == nil || !strings.Contains(err.Error(), "log rotate")) {
			t.Errorf("with %s forged too, an append gave %v", name, err)
		}
		f.write(EntriesName, forged.read(EntriesName))
	}
	f.finds(Trust{}, "") // which is why an outsider brings the key
	f.finds(Trust{Key: strings.TrimSpace(key)}, "not signed")
}

func TestAKeptCheckpointShowsARewrite(t *testing.T) {
	f := newFixture(t, 3)
	kept := Trust{Earlier: f.read(checkpointName)}
	testkit.Must(t, f.add(Entry{}))
	f.finds(kept, "")
	testkit.Must(t, os.RemoveAll(f.dir))
	for n := range 4 {
		testkit.Must(t, f.add(Entry{Call: "rewritten"}))
		f.finds(Trust{}, "")
		f.finds(kept, map[bool]string{true: "cut off", false: "rewritten"}[n < 2])
	}
}

func TestAnOutsiderNeedsNoPrivateKey(t *testing.T) {
	f := newFixture(t, 2)
	key := KeyFile(filepath.Dir(f.dir))
	if info, err := os.Stat(key); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the key: %v, %v", info, err)
	}
	testkit.Must(t, os.Remove(key))
	if audit := f.finds(Trust{}, ""); audit.Entries != 2 {
		t.Errorf("%d entries", audit.Entries)
	}
}

func TestAnUnfinishedAppendAtEachByte(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	before, signed := f.read(EntriesName), f.read(checkpointName)
	testkit.Must(t, f.add(Entry{Call: "unacknowledged"}))
	after, next := f.read(EntriesName), f.read(nextName)
	for _, written := range places(len(after) - len(before) + 1) {
		length := len(before) + written
		f.write(EntriesName, after[:length])
		f.write(checkpointName, signed)
		f.write(nextName, next)
		if audit := f.finds(Trust{}, ""); audit.Entries != 2 || len(f.entries()) != 2 {
			t.Fatalf("at %d bytes: %+v", length, audit)
		}
		testkit.Must(t, f.add(Entry{Call: "third"}))
		if f.finds(Trust{}, ""); f.entries()[2].Call != "third" {
			t.Fatalf("at %d bytes: %+v", length, f.entries())
		}
	}
}

func TestKilledWritersLoseNothingAcknowledged(t *testing.T) {
	f := newFixture(t, 0)
	var mu sync.Mutex
	var acknowledged []string
	var writers sync.WaitGroup
	for lane := range 4 {
		writers.Go(func() {
			for life := range 10 {
				cmd := exec.CommandContext(t.Context(), os.Args[0])
				cmd.Env, cmd.Stderr = append(slices.Clone(f.env), fmt.Sprintf("%s=w%d.%d", writerRole, lane, life)), os.Stderr
				out, _ := cmd.StdoutPipe()
				if err := cmd.Start(); err != nil {
					t.Error(err)
					return
				}
				for lines, n := bufio.NewScanner(out), 0; lines.Scan(); n++ {
					if n == 0 {
						time.AfterFunc(rand.N(10*time.Millisecond), func() { _ = cmd.Process.Kill() })
					}
					mu.Lock()
					acknowledged = append(acknowledged, lines.Text())
					mu.Unlock()
				}
				if err := cmd.Wait(); !strings.Contains(fmt.Sprint(err), "killed") {
					t.Errorf("a writer ended with %v", err)
				}
			}
		})
	}
	writers.Wait()
	f.finds(Trust{}, "")
	there := map[string]bool{}
	for i, entry := range f.entries() {
		if there[entry.Call] = true; entry.Seq != int64(i+1) {
			t.Fatalf("entry %d has seq %d", i+1, entry.Seq)
		}
	}
	if lost := slices.DeleteFunc(slices.Clone(acknowledged), func(call string) bool { return there[call] }); len(lost) > 0 || len(acknowledged) < 40 {
		t.Errorf("of %d acknowledged entries, these are lost: %v", len(acknowledged), lost)
	}
}

func TestSecretsAreHiddenBeforeTheyAreWritten(t *testing.T) {
	f := newFixture(t, 0)
	f.env = append(f.env, "DEPLOY_TOKEN=canary-from-the-environment")
	const command = "PGPASSWORD=canary psql"
	testkit.Must(t, f.add(Entry{
		Asked:    Asked{Command: command, Argv: []string{"x", "--token", "canary", "canary-from-the-environment"}, Input: []byte(`{"password":"canary"}`)},
		Findings: protocol.Findings{{Part: command, Message: command}}, Detail: command,
	}))
	if stored := f.read(EntriesName); bytes.Contains(stored, []byte("canary")) || f.entries()[0].Principal != "ci" {
		t.Errorf("%s", stored)
	}
}

func TestFollowingSeesNewEntriesAndANewJournal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 0)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var seen []string
	testkit.Must(t, Read(ctx, f.dir, func(line Line) error {
		entry, err := line.Entry()
		seen = append(seen, entry.Call)
		return err
	}, func() error {
		switch len(seen) {
		case 2:
			testkit.Must(t, os.Rename(f.dir, f.dir+".old"))
		case 3:
			cancel()
		}
		return f.add(Entry{Call: fmt.Sprint(len(seen))})
	}))
	if !slices.Equal(seen, []string{"0", "1", "2"}) {
		t.Errorf("saw %v", seen)
	}
}

func TestPrepareMakesTheKeyUnlessTheLockIsHeld(t *testing.T) {
	f := newFixture(t, 0)
	j, err := Open(f.env)
	testkit.Must(t, err)
	defer j.Close()
	holder, err := os.Open(filepath.Join(f.dir, EntriesName))
	testkit.Must(t, err)
	testkit.Must(t, syscall.Flock(int(holder.Fd()), syscall.LOCK_EX))
	j.Prepare()
	if _, err := os.Stat(KeyFile(j.State)); err == nil {
		t.Error("the key was made without the lock")
	}
	testkit.Must(t, syscall.Flock(int(holder.Fd()), syscall.LOCK_UN))
	testkit.Must(t, holder.Close())
	j.Prepare()
	_, err = os.Stat(KeyFile(j.State))
	testkit.Must(t, err)
	testkit.Must(t, f.add(Entry{Call: "another process's"}))
	testkit.Must(t, j.Append(Entry{Call: "ours"}))
	if j.head.size != 2 {
		t.Errorf("the journal has %d entries, want 2", j.head.size)
	}
}
