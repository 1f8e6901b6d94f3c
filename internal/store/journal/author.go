package journal

import (
	"bufio"
	"cmp"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// PrincipalVariable names who is behind the calls.
const PrincipalVariable = "METAHARNESS_PRINCIPAL"

// An author is who writes a process's entries, and where.
type author struct{ principal, host, user string }

func authorOf(environ []string) author {
	getenv := adapter.Host{Env: environ}.Getenv
	host, _ := os.Hostname() // an entry can do without
	user := cmp.Or(localAccount(), getenv("USER"), getenv("LOGNAME"), strconv.Itoa(os.Getuid()))
	return author{principal: getenv(PrincipalVariable), host: host, user: user}
}

// localAccount reads /etc/passwd itself. Package os/user may link the C library
// and ask a directory server, which every hook's process would wait for.
var localAccount = sync.OnceValue(func() string {
	accounts, err := os.Open("/etc/passwd")
	if err != nil {
		return ""
	}
	defer accounts.Close()
	uid := strconv.Itoa(os.Getuid())
	for lines := bufio.NewScanner(accounts); lines.Scan(); {
		if fields := strings.SplitN(lines.Text(), ":", 4); len(fields) == 4 && fields[2] == uid {
			return fields[0]
		}
	}
	return ""
})

// encode makes the entry's line, without its newline.
func (a author) encode(entry Entry, seq int64) ([]byte, error) {
	entry.Format, entry.Seq, entry.At = Format, seq, time.Now().UTC()
	entry.Principal, entry.Host, entry.User = a.principal, a.host, a.user
	return loosejson.Encode(&entry)
}

// Author is who this process's entries name.
func Author(environ []string) (principal, host, user string) {
	a := authorOf(environ)
	return a.principal, a.host, a.user
}
