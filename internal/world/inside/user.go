package inside

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/moby/sys/user"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/world/keeper"
)

// An account is a user of a container.
type account struct {
	Credential syscall.Credential
	Home       string // empty if it has none
}

// Become has the commands that follow run as USER[:GROUP], who also gets the shared
// folders and the files that we put. The first process must be root's.
func (c *Client) Become(name string) error {
	a, _, err := c.ask(question{Ask: askBecome, Path: name})
	if err != nil {
		return fmt.Errorf("the container has no user %q: %w", name, err)
	}
	c.user, c.Home = &a.Account.Credential, a.Account.Home
	return nil
}

// Launch starts a command as the user of the last [Client.Become].
func (c *Client) Launch(command keeper.Command) (*keeper.Process, error) {
	command.User = c.user
	return c.Client.Launch(command)
}

func (s *server) become(name string) (a account, err error) {
	found, err := user.GetExecUserPath(name, nil, "/etc/passwd", "/etc/group")
	if err != nil {
		return a, err
	}
	a.Credential = syscall.Credential{Uid: uint32(found.Uid), Gid: uint32(found.Gid)}
	for _, group := range found.Sgids {
		a.Credential.Groups = append(a.Credential.Groups, uint32(group))
	}
	if len(found.Home) > len("/") && realpath.IsFolder(found.Home) && (found.Uid == 0 || OwnerOf(found.Home).UID == found.Uid) {
		a.Home = found.Home
	}
	if found.Uid != os.Geteuid() || s.user != nil {
		s.user = &Owner{found.Uid, found.Gid}
	}
	s.lend()
	return a, nil
}

func (s *server) lend() {
	if s.user != nil {
		s.user.giveAll(s.shared)
	}
}

func (s *server) giveBack() {
	if s.user != nil {
		s.owner.giveAll(s.shared)
	} else {
		s.owner.Give(s.shared)
	}
}

// put leaves a folder that is there already as it is. A new one that is to be open to all is so, whatever the umask.
func (s *server) put(path string, entry Entry, content *os.File) error {
	there, err := os.Lstat(path)
	if err == nil && there.IsDir() && entry.IsDir() {
		return nil
	}
	err = local{}.put(path, entry, content)
	if err == nil && entry.IsDir() && entry.Kind.Perm() == fs.ModePerm {
		err = os.Chmod(path, fs.ModePerm)
	}
	if err == nil && s.user != nil {
		err = os.Lchown(path, s.user.UID, s.user.GID)
	}
	return err
}
