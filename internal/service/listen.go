package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// server is one HTTP port.
type server struct {
	http     *http.Server
	listener net.Listener
	url      string

	// Each handler holds requests for reading. wait takes it for writing and never
	// gives it back, so no handler runs after that.
	requests sync.RWMutex
	cutOff   context.CancelFunc // ends the context of every request
}

// listen opens one of the service's ports.
func (s *service) listen(setting, address string, certificate *config.Certificate, handler http.Handler) (*server, error) {
	out, err := openPort(s.config, setting, address, certificate, handler, s.engine.Log)
	if err == nil {
		s.closers = append(s.closers, func() { _ = out.listener.Close() }) // already closed, if it was served
	}
	return out, err
}

// openPort opens a port. Tokens and events cross it, so beyond loopback it needs
// TLS, of its own or from a proxy.
func openPort(c *config.Config, setting, address string, certificate *config.Certificate, handler http.Handler, log *slog.Logger) (*server, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, c.Locate(config.Errorf(setting, "%v", err))
	}
	if !resolved.IP.IsLoopback() && certificate == nil && !c.BehindProxy {
		return nil, c.Locate(config.Errorf(setting, "%s reaches beyond this machine with no TLS; add tls: {cert_file: ..., key_file: ...}, or behind_proxy: true if a proxy provides it", address))
	}
	var secure *tls.Config
	if certificate != nil {
		pair, err := certificate.Follow()
		if err != nil {
			return nil, c.Locate(config.Errorf("tls", "%v", err))
		}
		secure = &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.Current(), nil },
		}
	}

	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; stop what holds the port, or change %s", err, setting)
	}
	out := newServer(listener, handler, log)
	if secure != nil {
		out.listener = tls.NewListener(listener, secure)
		out.url = "https://" + listener.Addr().String()
	}
	return out, nil
}

func newServer(listener net.Listener, handler http.Handler, log *slog.Logger) *server {
	base, cutOff := context.WithCancel(context.Background())
	out := &server{listener: listener, url: "http://" + listener.Addr().String(), cutOff: cutOff}
	out.http = &http.Server{
		Handler:           out.counted(handler),
		BaseContext:       func(net.Listener) context.Context { return base },
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second, // a route that takes a large body sets its own
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	return out
}

// counted makes [server.wait] wait for a handler, and drops a request that comes after it.
func (s *server) counted(handler http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.requests.TryRLock() {
			panic(http.ErrAbortHandler)
		}
		defer s.requests.RUnlock()
		handler.ServeHTTP(w, r)
	}
}

func (s *server) serve() error {
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// shutDown gives the requests under way some time to finish, and cuts the
// rest off.
func (s *server) shutDown(patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // its listener is closed already
	}
	s.cutOff()
}

// wait returns once no handler can touch the store. Call it after shutDown.
func (s *server) wait() { s.requests.Lock() }
