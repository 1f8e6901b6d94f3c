package targets

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

const localhost = "localhost"

// hosts reads a list with commas, in which each may have a port. A socket is this machine.
func hosts(list string) Place {
	var names []string
	for host := range strings.SplitSeq(list, ",") {
		if bare, _, err := net.SplitHostPort(host); err == nil {
			host = bare
		}
		host = strings.TrimSuffix(strings.Trim(strings.ToLower(host), "[]"), ".")
		if host == "" || host[0] == '/' {
			host = localhost
		}
		names = append(names, host)
	}
	return named(names...)
}

// cutURL gives a URL's hosts and its query. net/url refuses a list of hosts.
func (c command) cutURL(address string) (string, url.Values) {
	_, rest, _ := strings.Cut(address, "://")
	rest, rawQuery, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	// Here a password has a / or ? in it, and what looks like the host is a part of it.
	c.doubtIf(strings.Contains(path+rawQuery, "@"))
	list, err := url.PathUnescape(authority[strings.LastIndexByte(authority, '@')+1:])
	c.doubtIf(err != nil)
	query, err := url.ParseQuery(rawQuery)
	c.doubtIf(err != nil)
	return list, query
}

// doubtReconnect looks for a client's own command that leads to another server.
func (c command) doubtReconnect(expression string, scripts, files []guard.Word) {
	texts := []string{c.Stdin.Text}
	c.doubtIf(c.Stdin.Unknown)
	for _, script := range scripts {
		texts = append(texts, script.Text)
		c.doubtIf(options.Opaque(script))
	}
	for _, path := range files {
		text, err := c.ReadFile(path)
		c.doubtIf(err != nil)
		texts = append(texts, text)
	}
	c.doubtIf(slices.ContainsFunc(texts, regexp.MustCompile(expression).MatchString))
}

func (c command) postgres() Place {
	l := c.parse(options.Of(c.Name))
	database := cmp.Or(c.flag(l, "dbname"), c.flag(l, "maintenance-db"))
	if c.Name == "psql" {
		c.doubtReconnect(`\\(c|connect|i|ir|include|include_relative)\b`, l.Values("command"), l.Values("file"))
		if database == "" && len(l.Operands) > 0 {
			database = c.text(l.Operands[0])
		}
	}
	given := c.connection(database)
	c.doubtIf(given.Has("hostaddr") || c.variable("PGHOSTADDR") != "")
	// A connection string overrides the flags, and a service the variables.
	host := cmp.Or(given.Get("host"), c.flag(l, "host"))
	if service := cmp.Or(given.Get("service"), c.variable("PGSERVICE")); host == "" && service != "" {
		services := c.configuration(cmp.Or(c.variable("PGSERVICEFILE"), c.inHome(".pg_service.conf")))
		host = iniValue(services, service, "host")
		c.doubtIf(host == "" || iniValue(services, service, "hostaddr") != "")
	}
	if host == "" {
		host = c.variable("PGHOST")
	}
	return hosts(host)
}

// connection reads libpq's URL or its key=value form. A plain name has neither.
func (c command) connection(database string) url.Values {
	given := url.Values{}
	switch {
	case strings.HasPrefix(database, "postgres://"), strings.HasPrefix(database, "postgresql://"):
		list, query := c.cutURL(database)
		c.doubtIf(len(query["host"]) > 1)
		given = query
		given.Set("host", cmp.Or(query.Get("host"), list))
	case strings.Contains(database, "="):
		for _, pair := range options.Split(database) {
			key, value, _ := strings.Cut(pair.Text, "=")
			c.doubtIf(key == "" || value == "") // there are spaces around the =
			given.Set(key, value)
		}
	}
	return given
}

func (c command) mysql() Place {
	l := c.parse(options.Of(c.Name))
	c.doubtReconnect(`(?im)(^|;)\s*(connect|source)\s|\\[r.]\s`, l.Values("execute"), nil)
	// Option files come before MYSQL_HOST, and where they are depends on the build.
	c.doubtIf(!l.Has("host") || l.Has("dns-srv-name"))
	return hosts(c.flag(l, "host"))
}

func (c command) redis() Place {
	l := c.parse(options.Exact("h= u= p= s= a= n= r= i= d= user= pass= pattern= eval= cluster=").Leading())
	c.doubtIf(l.Has("cluster") || l.Has("u") && l.Has("h") || l.Unlisted && !l.Has("u", "h"))
	c.doubtReconnect(`(?im)^\s*connect\s`, nil, nil)
	if l.Has("u") {
		list, _ := c.cutURL(c.flag(l, "u"))
		return hosts(list)
	}
	return hosts(c.flag(l, "h"))
}

func (c command) mongo() Place {
	l := c.parse(options.Exact("host= port= eval= f,file= u,username= p,password= authenticationDatabase="))
	files := l.Values("file")
	list := c.flag(l, "host")
	list = list[strings.IndexByte(list, '/')+1:] // after a replica set's name
	for _, operand := range l.Operands {
		switch address := c.text(operand); {
		case strings.Contains(address, "://"):
			list, _ = c.cutURL(address)
		case strings.HasSuffix(address, ".js"):
			files = append(files, operand)
		default:
			c.doubtIf(strings.ContainsAny(address, "/:.")) // HOST/DATABASE, or a script
		}
	}
	c.doubtReconnect(`\b(connect|Mongo|load)\s*\(`, l.Values("eval"), files)
	return hosts(list)
}
