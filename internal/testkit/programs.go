package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Program returns the path of a program. Without it the test is skipped, or in
// CI fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed", name)
	} else if err != nil {
		t.Skipf("%s is not installed", name)
	}
	return path
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() string {
	l := Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

// Server starts a program, and waits until it listens at the address. It is
// killed when the test ends.
func Server(t testing.TB, address, program string, args ...string) *exec.Cmd {
	t.Helper()
	var output Buffer
	cmd := exec.Command(Program(t, program), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &output, &output
	Check(t, cmd.Start())
	t.Cleanup(func() {
		if Kill(cmd); t.Failed() {
			t.Logf("%s said:\n%s", program, &output)
		}
	})
	Eventually(t, program+" to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return cmd
}

// Kill ends a process with SIGKILL, unless it has ended already.
func Kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// Redis starts a server that keeps nothing on disk.
func Redis(t testing.TB, address string, args ...string) *exec.Cmd {
	t.Helper()
	host, port, _ := net.SplitHostPort(address)
	return Server(t, address, "redis-server", append([]string{"--bind", host, "--port", port, "--save", ""}, args...)...)
}

// Certificate is a self-signed certificate for 127.0.0.1.
type Certificate struct {
	CertFile, KeyFile string
	Server, Client    *tls.Config
}

// NewCertificate makes a certificate, and writes its files.
func NewCertificate(t testing.TB) Certificate {
	key := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), NotBefore: time.Now().Add(-time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: Must(x509.MarshalPKCS8PrivateKey(key))})
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certPEM)
	return Certificate{
		WriteFile(t, t.TempDir(), "cert.pem", string(certPEM)), WriteFile(t, t.TempDir(), "key.pem", string(keyPEM)),
		&tls.Config{Certificates: []tls.Certificate{Must(tls.X509KeyPair(certPEM, keyPEM))}}, &tls.Config{RootCAs: pool},
	}
}

// WriteFile writes a file in a folder, and returns its path.
func WriteFile(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
