package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

type server struct {
	http     *http.Server
	listener net.Listener
	url      string
}

// listen opens a port. Tokens and events cross it, so beyond loopback it needs
// TLS, of its own or from a proxy.
func (s *service) listen(setting, address string, certificate *config.Certificate, handler http.Handler) (*server, error) {
	c := s.config
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, c.Locate(config.Errorf(setting, "%v", err))
	}
	if !resolved.IP.IsLoopback() && certificate == nil && !c.BehindProxy {
		return nil, c.Locate(config.Errorf(setting, "%s reaches beyond this machine with no TLS; add tls: {cert_file: ..., key_file: ...}, or behind_proxy: true if a proxy provides it", address))
	}
	var secure *tls.Config
	if certificate != nil {
		pair, err := tls.LoadX509KeyPair(string(certificate.CertFile), string(certificate.KeyFile))
		if err != nil {
			return nil, c.Locate(config.Errorf("tls", "%v", err))
		}
		secure = &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}}
	}

	var listener net.Listener
	if listener, err = net.ListenTCP("tcp", resolved); err != nil {
		return nil, fmt.Errorf("%w; stop what holds the port, or change %s", err, setting)
	}
	s.closing = append(s.closing, func() { _ = listener.Close() }) // already closed, if it was served
	out := &server{listener: listener, url: "http://" + listener.Addr().String()}
	if secure != nil {
		out.listener, out.url = tls.NewListener(listener, secure), "https://"+listener.Addr().String()
	}
	out.http = &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.engine.Log.Handler(), slog.LevelWarn),
	}
	return out, nil
}

func (s *server) serve() error {
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// shutDown gives the requests under way a little time to finish.
func (s *server) shutDown(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownWait)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // cutting the rest off is all that is left to do
	}
}
