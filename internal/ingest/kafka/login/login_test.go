package login

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// TestMain keeps AWS's library from the machine's own credentials, and from its metadata service.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			check(os.Unsetenv(name))
		}
	}
	check(os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))
	check(os.Setenv("AWS_CONFIG_FILE", os.DevNull))
	check(os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull))
	check(os.Setenv("AWS_REGION", "eu-west-1"))
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func settings(dir, sasl string) *config.SASL {
	text := "datasets: [{name: a, person: id, time: ts, budget: {epsilon: 1}, kafka: {brokers: [b], topic: t, sasl: {" + sasl + "}}}]"
	return must(config.Parse(filepath.Join(dir, "n.yaml"), []byte(text))).Datasets[0].Kafka.SASL
}

func write(dir, name, text string) {
	check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

// acceptor is a broker's side of an exchange. It answers each of the client's messages, or refuses.
type acceptor func(message []byte) ([]byte, error)

// broker starts kfake with one mechanism, and returns what makes a new connection to it.
func broker(t *testing.T, name string, accept acceptor, c *config.SASL) (connect func() error) {
	fake := must(kfake.NewCluster(kfake.NumBrokers(1)))
	t.Cleanup(fake.Close)
	var accepted atomic.Int64
	fake.ControlKey(int16(kmsg.SASLHandshake), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := r.ResponseKind().(*kmsg.SASLHandshakeResponse)
		if r.(*kmsg.SASLHandshakeRequest).Mechanism != name {
			response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return response, nil, true
	})
	fake.ControlKey(int16(kmsg.SASLAuthenticate), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := r.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		answer, err := accept(r.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)
		response.SASLAuthBytes = answer
		if err != nil {
			response.ErrorCode = kerr.SaslAuthenticationFailed.Code
			response.ErrorMessage = new(err.Error())
		} else {
			accepted.Add(1)
		}
		return response, nil, true
	})
	mechanism := must(Mechanism(c))
	return func() error {
		before := accepted.Load()
		client := must(kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...), kgo.SASL(mechanism), kgo.RequestRetries(0), kgo.DisableClientMetrics()))
		defer client.Close()
		err := client.Ping(t.Context())
		if err == nil && accepted.Load() == before {
			t.Error("the client did not sign in")
		}
		return err
	}
}

// secret starts every secret here, so that one in an error is noticed.
const secret = "s3cret"

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v, want an error with %q and no secret", err, text)
	}
}

func wantNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

// bearer accepts the first message of RFC 7628 with a token, and any extensions.
func bearer(token, extensions string) acceptor {
	return func(message []byte) ([]byte, error) {
		if string(message) != "n,,\x01auth=Bearer "+token+"\x01"+extensions+"\x01" {
			return nil, errors.New("invalid_token")
		}
		return nil, nil
	}
}

// provider gives out numbered tokens that last an hour. Its refusals repeat the request.
func provider(t *testing.T, down *atomic.Bool) (address string) {
	var issued atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		id, password, _ := r.BasicAuth()
		asked := fmt.Sprintf("%s %s %s %s %s", id, password, r.FormValue("grant_type"), r.FormValue("scope"), r.FormValue("audience"))
		switch {
		case down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case asked != "me "+secret+" client_credentials read write kafka":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, asked+r.FormValue("client_secret"))
		default:
			fmt.Fprintf(w, `{"access_token":"%s-%d","token_type":"Bearer","expires_in":3600}`, secret, issued.Add(1))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const clientCredentials = "mechanism: OAUTHBEARER, token_url: %q, client_id: me, client_secret: {file: secret}, scopes: [read, write], audience: kafka"

func TestOAuthWithClientCredentials(t *testing.T) {
	dir := t.TempDir()
	write(dir, "secret", secret+"-old\n")
	c := settings(dir, fmt.Sprintf(clientCredentials+", extensions: {logicalCluster: lkc-1}", provider(t, new(atomic.Bool))))
	connect := broker(t, "OAUTHBEARER", bearer(secret+"-1", "logicalCluster=lkc-1\x01"), c)
	wantError(t, connect(), "401 invalid_client")
	write(dir, "secret", secret+"\n")
	wantNoError(t, connect())
	wantNoError(t, connect()) // with the same token
}

func TestATokenIsRenewedEarlyAndOutlastsAnOutageOfItsProvider(t *testing.T) {
	dir := t.TempDir()
	write(dir, "secret", secret)
	var down atomic.Bool
	var now time.Time
	tokens := must(newTokenCache(settings(dir, fmt.Sprintf(clientCredentials, provider(t, &down))), func() time.Time { return now }))
	for _, step := range []struct {
		minute int64
		down   bool
		want   string
	}{{0, false, "1"}, {40, false, "1"}, {50, true, "1"}, {51, false, "2"}, {112, true, ""}, {113, false, "3"}} {
		now = time.Unix(step.minute*60, 0)
		down.Store(step.down)
		token, err := tokens.current(t.Context())
		if strings.TrimPrefix(token, secret+"-") != step.want || (err != nil) != (step.want == "") {
			t.Errorf("%+v: got %q, %v", step, token, err)
		}
	}
}

func TestATokenFileIsReadForEachConnection(t *testing.T) {
	dir := t.TempDir()
	c := settings(dir, "mechanism: oauthbearer, token: {file: token}")
	_, err := Mechanism(c)
	wantError(t, err, "no such file")
	write(dir, "token", secret+"-old\n")
	connect := broker(t, "OAUTHBEARER", bearer(secret+"-new", ""), c)
	wantError(t, connect(), "invalid_token")
	write(dir, "token", secret+"-new\n")
	wantNoError(t, connect())
}

// msk signs the same request with AWS's own signer, which shares no code with franz-go's.
func msk(keys aws.Credentials) acceptor {
	return func(message []byte) ([]byte, error) {
		const emptyBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
		var got map[string]string
		check(json.Unmarshal(message, &got))
		request := must(http.NewRequest(http.MethodGet, "https://127.0.0.1/?Action=kafka-cluster%3AConnect&X-Amz-Expires=900", nil))
		at := must(time.Parse("20060102T150405Z", got["x-amz-date"]))
		signed, _, err := signer.NewSigner().PresignHTTP(context.Background(), keys, request, emptyBody, "kafka-cluster", "eu-west-1", at)
		check(err)
		for name, values := range must(url.Parse(signed)).Query() {
			if got[strings.ToLower(name)] != values[0] {
				return nil, errors.New("access denied: " + name)
			}
		}
		if got["version"] != "2020_10_22" || got["host"] != "127.0.0.1" {
			return nil, errors.New("access denied")
		}
		return []byte(`{"version":"2020_10_22","request-id":"1"}`), nil
	}
}

func TestAWSWithKeysFromTheSettings(t *testing.T) {
	dir := t.TempDir()
	write(dir, "key", secret+"-old")
	c := settings(dir, "mechanism: AWS_MSK_IAM, access_key_id: AKID, secret_access_key: {file: key}, session_token: 'a+b/c= d'")
	connect := broker(t, "AWS_MSK_IAM", msk(aws.Credentials{AccessKeyID: "AKID", SecretAccessKey: secret, SessionToken: "a+b/c= d"}), c)
	wantError(t, connect(), "access denied: X-Amz-Signature")
	write(dir, "key", secret)
	wantNoError(t, connect())
}

func TestAWSWithTheRoleOfAContainer(t *testing.T) {
	c := settings(t.TempDir(), "mechanism: aws-msk-iam")
	accept := msk(aws.Credentials{AccessKeyID: "ROLE", SecretAccessKey: secret, SessionToken: secret + "-session"})
	wantError(t, broker(t, "AWS_MSK_IAM", accept, c)(), "found no credentials for AWS")

	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"AccessKeyId":"ROLE","SecretAccessKey":%q,"Token":"%[1]s-session","Expiration":%q}`, secret, time.Now().Add(time.Hour).Format(time.RFC3339))
	}))
	defer agent.Close()
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.URL)
	wantNoError(t, broker(t, "AWS_MSK_IAM", accept, c)())
}

func TestWhatACredentialProcessPrintsIsNotQuoted(t *testing.T) {
	dir := t.TempDir()
	write(dir, "config", "[default]\ncredential_process = echo "+secret+"\n")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	_, err := new(awsChain).keys(t.Context())
	wantError(t, err, "credential_process")
}

// startKDC starts MIT's KDC on loopback. It leaves krb5.conf, and keytabs for reader and the broker, in dir.
func startKDC(t *testing.T, dir string) {
	for _, program := range []string{"krb5kdc", "kadmin.local"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "true" {
			t.Skip(program + " is not installed")
		}
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	check(listener.Close())
	write(dir, "krb5.conf", fmt.Sprintf(`[libdefaults]
default_realm = EXAMPLE.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
udp_preference_limit = 1
[realms]
EXAMPLE.TEST = {
kdc = %s
}
`, address))
	write(dir, "kdc.conf", fmt.Sprintf(`[kdcdefaults]
kdc_listen = %s
kdc_tcp_listen = %[1]s
[realms]
EXAMPLE.TEST = {
database_name = %s/principals
key_stash_file = %[2]s/stash
}
[logging]
kdc = FILE:%[2]s/kdc.log
`, address, dir))
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "KRB5_CONFIG="+filepath.Join(dir, "krb5.conf"), "KRB5_KDC_PROFILE="+filepath.Join(dir, "kdc.conf"))
		return cmd
	}
	for _, cmd := range []*exec.Cmd{
		command("kdb5_util", "create", "-s", "-P", "master"),
		command("kadmin.local", "addprinc", "+requires_preauth", "-pw", secret, "reader"),
		command("kadmin.local", "addprinc", "-randkey", "kafka/127.0.0.1"),
		command("kadmin.local", "ktadd", "-norandkey", "-k", "reader.keytab", "reader"),
		command("kadmin.local", "ktadd", "-k", "broker.keytab", "kafka/127.0.0.1"),
	} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", cmd, err, out)
		}
	}
	kdc := command("krb5kdc", "-n")
	stderr := must(kdc.StderrPipe())
	check(kdc.Start())
	t.Cleanup(func() {
		_ = kdc.Process.Kill()
		_ = kdc.Wait() // it was killed
	})
	// It says that it is starting once it has its sockets.
	said := make([]byte, 200)
	if n, _ := stderr.Read(said); !bytes.Contains(said[:n], []byte("krb5kdc")) {
		t.Fatalf("the KDC says %q", said[:n])
	}
}

// gssapiAcceptor takes the two messages of RFC 4752 from reader, and counts the exchanges that end well.
func gssapiAcceptor(keys *keytab.Keytab, completed *atomic.Int64) acceptor {
	var session types.EncryptionKey
	return func(message []byte) ([]byte, error) {
		var last gssapi.WrapToken
		if last.Unmarshal(message, false) == nil {
			valid, err := last.Verify(session, keyusage.GSSAPI_INITIATOR_SEAL)
			if valid {
				completed.Add(1)
			}
			return nil, err
		}
		var first spnego.KRB5Token
		check(first.Unmarshal(message))
		if valid, err := first.APReq.Verify(keys, time.Minute, types.HostAddress{}, nil); !valid || first.APReq.Authenticator.CName.PrincipalNameString() != "reader" {
			return nil, errors.Join(errors.New("not reader's ticket"), err)
		}
		session = first.APReq.Ticket.DecryptedEncPart.Key
		noLayer := gssapi.WrapToken{Flags: 1, EC: 12, Payload: []byte{1, 0, 0, 0}}
		check(noLayer.SetCheckSum(session, keyusage.GSSAPI_ACCEPTOR_SEAL))
		return noLayer.Marshal()
	}
}

func TestKerberosWithARealKDC(t *testing.T) {
	dir := t.TempDir()
	startKDC(t, dir)
	var completed atomic.Int64
	accept := gssapiAcceptor(must(keytab.Load(filepath.Join(dir, "broker.keytab"))), &completed)
	login := func(more string) *config.SASL { return settings(dir, "mechanism: gssapi, krb5_conf: krb5.conf, "+more) }

	wantNoError(t, broker(t, "GSSAPI", accept, login("username: reader@EXAMPLE.TEST, keytab: reader.keytab"))())
	wantNoError(t, broker(t, "GSSAPI", accept, login("username: reader, password: "+secret))())
	if completed.Load() != 2 {
		t.Errorf("%d exchanges were completed", completed.Load())
	}
	wantError(t, broker(t, "GSSAPI", accept, login("username: reader, keytab: reader.keytab, service_name: other"))(), "KDC_ERR_S_PRINCIPAL_UNKNOWN")

	connect := broker(t, "GSSAPI", accept, login("username: reader, password: "+secret+"-old"))
	wantError(t, connect(), "KDC_ERR_PREAUTH_FAILED")
	check(os.Remove(filepath.Join(dir, "krb5.conf")))
	wantError(t, connect(), "KDC_ERR_PREAUTH_FAILED") // so it has not tried again
}

func TestADamagedKeytabIsNotQuoted(t *testing.T) {
	dir := t.TempDir()
	write(dir, "krb5.conf", "")
	write(dir, "keytab", "\x05\x02\x00\x00\x01\x00"+secret)
	_, err := Mechanism(settings(dir, "mechanism: kerberos, krb5_conf: krb5.conf, username: a@B, keytab: keytab"))
	wantError(t, err, "is not a keytab")
}
