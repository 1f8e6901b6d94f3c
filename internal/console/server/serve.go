package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
)

// Options are the flags of `console serve`.
type Options struct {
	Data        string
	Listen      string
	URL         string // at which people and machines reach it
	Certificate string
	Key         string
	BehindProxy bool
	Webhook     string
	// Admin is invited at each start, until an admin has signed in.
	Admin string

	Tell func(message string)
}

// A Console is a server that listens.
type Console struct {
	*Server
	// FirstLink signs the first admin in. It is empty once there is one.
	FirstLink string

	listener net.Listener
	tls      *tls.Config
	lock     *os.File
}

// Address is the console's URL.
func (s *Server) Address() string { return s.url.String() }

func (o Options) check() error {
	host, _, err := net.SplitHostPort(o.Listen)
	switch {
	case err != nil:
		return fmt.Errorf("--listen %q is not an address; write it as 127.0.0.1:7420", o.Listen)
	case (o.Certificate == "") != (o.Key == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case !wire.IsLoopback(host) && o.Certificate == "" && !o.BehindProxy:
		return fmt.Errorf("%s is not loopback, and sign-ins would cross the network in the clear; "+
			"give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS", o.Listen)
	case (!wire.IsLoopback(host) || o.BehindProxy) && o.URL == "":
		return errors.New("links need the address that people use; give it with --url https://HOST")
	case o.Webhook != "" && !isSafeURL(o.Webhook):
		return errors.New("the webhook must be an https:// URL, or http:// on loopback")
	}
	if o.URL == "" {
		return nil
	}
	u, err := url.Parse(o.URL)
	if err != nil || !isSafeURL(o.URL) || strings.TrimSuffix(o.URL, "/") != u.Scheme+"://"+u.Host {
		return fmt.Errorf("--url %q must be https://HOST or https://HOST:PORT, with no path", o.URL)
	}
	if encrypted := o.Certificate != "" || o.BehindProxy; encrypted != (u.Scheme == "https") {
		return errors.New("--url begins with https:// just when there is --tls-cert or --behind-proxy")
	}
	return nil
}

func isSafeURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && wire.IsLoopback(u.Host))
}

// address is spelled as a browser spells an origin.
func (o Options) address(listening net.Addr) *url.URL {
	if u, err := url.Parse(strings.ToLower(o.URL)); err == nil && o.URL != "" {
		usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		return &url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(u.Host, usualPort)}
	}
	if o.Certificate != "" {
		return &url.URL{Scheme: "https", Host: listening.String()}
	}
	return &url.URL{Scheme: "http", Host: listening.String()}
}

// Listen opens the data folder and the socket. Nothing is answered until [Console.Serve].
func Listen(ctx context.Context, o Options) (_ *Console, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	c := &Console{}
	if o.Certificate != "" {
		pair := &keyPair{Options: o}
		if _, err := pair.current(nil); err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		c.tls = &tls.Config{GetCertificate: pair.current}
	}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	if c.lock, err = lockFolder(o.Data); err != nil {
		return nil, err
	}
	if c.listener, err = net.Listen("tcp", o.Listen); err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	kept, err := store.Create(ctx, o.Data)
	if err != nil {
		return nil, err
	}
	c.Server = newServer(o, kept, o.address(c.listener.Addr()))
	if err := kept.SetURL(ctx, c.Address()); err != nil {
		return nil, err
	}
	if has, err := kept.HasAdmin(ctx); has || err != nil {
		return c, err
	}
	first, err := kept.Invite(ctx, store.Operator, o.Admin, store.Admin)
	if err != nil {
		return nil, fmt.Errorf("--admin: %w", err)
	}
	c.FirstLink = first.URL
	return c, nil
}

// lockFolder keeps out a second server, which would not hear of this one's answers.
func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := filelock.Open(filepath.Join(dir, "serving"), os.O_RDWR|os.O_CREATE, filelock.Exclusive.Try)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, fmt.Errorf("another console serves %s already; stop it, or give another --data", dir)
	}
	return lock, err
}

// Serve answers until ctx ends, and then closes the console.
func (c *Console) Serve(ctx context.Context) error {
	defer c.close()
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := &http.Server{
		Handler: c.Server, TLSConfig: c.tls, ErrorLog: log.New(teller(c.Tell), "", 0),
		BaseContext:       func(net.Listener) context.Context { return ctx }, // which ends the long polls
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, WriteTimeout: 3 * time.Minute,
		IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
	}
	workers.Go(func() { c.tidyWaits(ctx) })
	if c.Webhook != "" {
		workers.Go(func() { c.announce(ctx) })
	}
	workers.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_, _ = server.Shutdown(grace), server.Close() // what is cut off was not acknowledged
	})
	var err error
	if c.tls != nil {
		err = server.ServeTLS(c.listener, "", "")
	} else {
		err = server.Serve(c.listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (c *Console) close() {
	if c.listener != nil {
		_ = c.listener.Close() // serving has closed it
	}
	if c.Server != nil {
		_ = c.store.Close() // each change is on disk
	}
	_ = c.lock.Close() // it may be nil
}

type teller func(string)

func (tell teller) Write(line []byte) (int, error) {
	tell(strings.TrimSpace(string(line)))
	return len(line), nil
}

// A keyPair is read again each minute, so that a renewed certificate needs no restart.
type keyPair struct {
	Options
	mu     sync.Mutex
	loaded *tls.Certificate
	at     time.Time
}

func (k *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.at) < time.Minute {
		return k.loaded, nil
	}
	pair, err := tls.LoadX509KeyPair(k.Certificate, k.Key)
	switch {
	case err == nil:
		k.loaded = &pair
	case k.loaded == nil:
		return nil, err
	default:
		k.Tell("going on with the certificate from before: " + err.Error())
	}
	k.at = time.Now()
	return k.loaded, nil
}
