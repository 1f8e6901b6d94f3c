package inside

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/world/keeper"
	"github.com/metaharness/metaharness/internal/world/link"
)

// patience is how long the first process gets for an answer. Most take microseconds.
const patience = time.Minute

// A Client speaks to a world's first process. It is also that world's files, rooted at /.
type Client struct {
	*keeper.Client
	Greeting

	mu        sync.Mutex
	questions *link.Link
	user      *syscall.Credential // nil: the first process's own
}

// Greet waits for the first process. end kills the whole world from outside.
func Greet(questions *link.Link, end func()) (*Client, error) {
	c := &Client{questions: questions}
	questions.Within(patience)
	files, err := questions.Receive(&c.Greeting)
	if err != nil || len(files) != 1 {
		questions.Close()
		return nil, errors.Join(errors.New("it did not report"), err)
	}
	orders, err := link.Over(files[0])
	if err != nil {
		questions.Close()
		return nil, err
	}
	c.Client = keeper.NewClient(orders, end)
	return c, nil
}

// Leave has the first process kill all that is left, and exit.
func (c *Client) Leave() {
	c.Disconnect()
	c.questions.Close()
}

func (c *Client) ask(q question, given ...*os.File) (a answer, files []*os.File, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.questions.Within(patience)
	if err = c.questions.Send(q, given...); err == nil {
		files, err = c.questions.Receive(&a)
	}
	switch {
	case err != nil:
		c.questions.Close()                                       // a late answer must not pass for the next one's
		return a, nil, fmt.Errorf("%w: %s", ErrLost, err.Error()) // a caller must not take it for the file's
	case a.Error == "":
		return a, files, nil
	case a.Errno != 0:
		err = &fs.PathError{Op: "reaching", Path: q.Path, Err: a.Errno}
	default:
		err = errors.New(a.Error)
	}
	link.CloseAll(files)
	return a, nil, err
}

// ErrLost says that the world has ended, or no longer answers.
var ErrLost = errors.New("the agent's world is gone")

// Listen listens on addresses within the world.
func (c *Client) Listen(addresses []string) (listeners []net.Listener, err error) {
	_, sockets, err := c.ask(question{Ask: askListen, Addresses: addresses})
	defer link.CloseAll(sockets)
	for _, socket := range sockets {
		if listener, err := net.FileListener(socket); err == nil {
			listeners = append(listeners, listener)
		}
	}
	if err == nil && len(listeners) != len(addresses) {
		err = fmt.Errorf("%d of %d sockets came", len(listeners), len(addresses))
	}
	return listeners, err
}

// Share names the host's folders that the world writes, by their paths inside.
func (c *Client) Share(dirs ...string) error {
	_, _, err := c.ask(question{Ask: askShare, Paths: dirs})
	return err
}

// Resume lets the processes that [Client.TakeBack] has paused go on.
func (c *Client) Resume() { _, _, _ = c.ask(question{Ask: askResume}) } // a lost world shows at its next command

// TakeBack makes all in those folders ours to read and write, and pauses what still runs.
func (c *Client) TakeBack() error {
	_, _, err := c.ask(question{Ask: askTakeBack})
	return err
}

func (c *Client) entry(ask verb, name string) (Entry, error) {
	a, _, err := c.ask(question{Ask: ask, Path: "/" + name})
	if err != nil || len(a.Entries) != 1 {
		return Entry{}, cmp.Or(err, ErrLost)
	}
	return a.Entries[0], nil
}

// Stat implements [fs.StatFS].
func (c *Client) Stat(name string) (fs.FileInfo, error) { return c.entry(askStat, name) }

// Lstat implements [fs.ReadLinkFS].
func (c *Client) Lstat(name string) (fs.FileInfo, error) { return c.entry(askLstat, name) }

// ReadLink implements [fs.ReadLinkFS].
func (c *Client) ReadLink(name string) (string, error) {
	entry, err := c.entry(askLstat, name)
	if err == nil && entry.Link == "" {
		err = &fs.PathError{Op: "readlink", Path: "/" + name, Err: syscall.EINVAL}
	}
	return entry.Link, err
}

// Open implements [fs.FS].
func (c *Client) Open(name string) (fs.File, error) { return c.open("/" + name) }

func (c *Client) open(path string) (*os.File, error) {
	_, files, err := c.ask(question{Ask: askOpen, Path: path})
	if err != nil || len(files) != 1 {
		link.CloseAll(files)
		return nil, cmp.Or(err, ErrLost)
	}
	return files[0], nil
}

func (c *Client) list(dir string) ([]Entry, error) {
	a, _, err := c.ask(question{Ask: askList, Path: dir})
	return a.Entries, err
}

func (c *Client) put(path string, entry Entry, content *os.File) error {
	var given []*os.File
	if content != nil {
		given = append(given, content)
	}
	_, _, err := c.ask(question{Ask: askPut, Path: path, Entry: entry}, given...)
	return err
}

// Remove takes a file or a whole folder.
func (c *Client) Remove(path string) error {
	_, _, err := c.ask(question{Ask: askRemove, Path: path})
	return err
}

// MakeFolder makes a folder and its parents, unless it is there.
func (c *Client) MakeFolder(path string, mode fs.FileMode) error {
	return c.put(path, Entry{Kind: fs.ModeDir | mode}, nil)
}
