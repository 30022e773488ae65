package clientconfig

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/intercept/login"
	"kafkatap/proxy"
)

const (
	mskBroker = "b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com"
	mskHead   = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=AWS_MSK_IAM\n" + callbackKey + "=" + mskPackage + "IAMClientCallbackHandler\n"
	mskModule = "sasl.jaas.config=" + mskPackage + "IAMLoginModule required "
)

// madeUpKeys are the identities that the stand-in for MSK knows.
var madeUpKeys = map[string]aws.Credentials{
	"ENVKEY":     {AccessKeyID: "ENVKEY", SecretAccessKey: "env-secret"},
	"PROFILEKEY": {AccessKeyID: "PROFILEKEY", SecretAccessKey: "profile-secret"},
	"ROLEKEY":    {AccessKeyID: "ROLEKEY", SecretAccessKey: "role-secret", SessionToken: "a+token/with=signs"},
}

// isolateAWS hides this machine's own AWS settings, and its metadata service. The
// environment's STS is a local one, which lends ROLEKEY.
func isolateAWS(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "none"))
	t.Setenv("AWS_CONFIG_FILE", write(t, "[profile shop]\naws_access_key_id=PROFILEKEY\naws_secret_access_key=profile-secret\n"+
		"[profile broken]\ncredential_process=echo printed-secret\n"))
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isKnown := r.FormValue("WebIdentityToken") == "pod-token" || r.FormValue("ExternalId") == "42" && strings.Contains(r.Header.Get("Authorization"), "PROFILEKEY/")
		if !isKnown || r.FormValue("RoleSessionName") != roleSession {
			http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", http.StatusForbidden)
			return
		}
		role := madeUpKeys["ROLEKEY"]
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken>"+
			"<Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>", r.FormValue("Action"), role.AccessKeyID, role.SecretAccessKey, role.SessionToken)
	}))
	t.Cleanup(sts.Close)
	// The SDK's own chain does not heed the general AWS_ENDPOINT_URL.
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
}

// signer returns the key that signed a login for host. It signs again with the
// AWS SDK, which shares no code with franz-go's signer.
func signer(message []byte, host string) (key string, ok bool) {
	var fields map[string]string
	if json.Unmarshal(message, &fields) != nil || fields["version"] != "2020_10_22" || fields["host"] != host {
		return "", false
	}
	key, _, _ = strings.Cut(fields["x-amz-credential"], "/")
	signedAt, _ := time.Parse("20060102T150405Z", fields["x-amz-date"])
	query := url.Values{"Action": {"kafka-cluster:Connect"}, "X-Amz-Expires": {fields["x-amz-expires"]}}
	request := &http.Request{Method: http.MethodGet, URL: &url.URL{Scheme: "kafka", Host: host, Path: "/", RawQuery: query.Encode()}, Header: http.Header{}}
	const emptyBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	signed, _, err := v4.NewSigner().PresignHTTP(context.Background(), madeUpKeys[key], request, emptyBody, "kafka-cluster", "eu-west-1", signedAt)
	isFresh := time.Since(signedAt).Abs() < 15*time.Minute
	return key, err == nil && isFresh && fields["x-amz-signature"] != "" && strings.HasSuffix(signed, "X-Amz-Signature="+fields["x-amz-signature"])
}

// fakeMSK starts a local broker that goes by the name host, and tells who logs in.
func fakeMSK(t *testing.T, host string) (address string, signers chan string) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	t.Cleanup(cluster.Close)
	signers = make(chan string, 100)
	cluster.ControlKey(int16(kmsg.SASLHandshake), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
		if request.(*kmsg.SASLHandshakeRequest).Mechanism != "AWS_MSK_IAM" {
			response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return response, nil, true
	})
	cluster.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if key, ok := signer(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes, host); ok {
			signers <- key
			response.SASLAuthBytes = []byte(`{"version":"2020_10_22","request-id":"1"}`)
		} else {
			response.ErrorCode = kerr.SaslAuthenticationFailed.Code
			response.ErrorMessage = new("Access denied")
		}
		return response, nil, true
	})
	return cluster.ListenAddrs()[0], signers
}

func logInToMSK(t *testing.T, c *Config, host string) (key string, err error) {
	address, signers := fakeMSK(t, host)
	client, err := kgo.NewClient(kgo.SeedBrokers(host+":9098"), kgo.SASL(c.SASL), kgo.RequestRetries(0), kgo.DisableClientMetrics(),
		kgo.Dialer(func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", address)
		}))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.SeedBrokers()[0].Request(t.Context(), kmsg.NewPtrMetadataRequest()); err != nil {
		return "", err
	}
	return <-signers, nil
}

func TestMSK(t *testing.T) {
	const role = `awsRoleArn="arn:aws:iam::123456789012:role/tap" `
	keys := []string{"AWS_ACCESS_KEY_ID=ENVKEY", "AWS_SECRET_ACCESS_KEY=env-secret"}
	for name, tc := range map[string]struct {
		text, host  string
		environment []string
		// want is the key that signed, or else a part of the explanation.
		want string
	}{
		"the environment":     {mskHead + mskModule + ";", mskBroker, keys, "ENVKEY"},
		"a profile":           {mskHead + mskModule + `awsProfileName="shop";`, mskBroker, keys, "PROFILEKEY"},
		"AWS_PROFILE":         {mskHead, mskBroker, []string{"AWS_PROFILE=shop"}, "PROFILEKEY"},
		"a role":              {mskHead + mskModule + role + `awsProfileName="shop" awsRoleExternalId="42";`, mskBroker, nil, "ROLEKEY"},
		"a role, by keys":     {mskHead + mskModule + role + `awsRoleAccessKeyId="PROFILEKEY" awsRoleSecretAccessKey="x" awsRoleExternalId="42";`, mskBroker, keys, "ROLEKEY"},
		"a pod's identity":    {mskHead, mskBroker, []string{"AWS_ROLE_ARN=arn:aws:iam::123456789012:role/tap", "AWS_WEB_IDENTITY_TOKEN_FILE=" + write(t, "pod-token")}, "ROLEKEY"},
		"a name of one's own": {mskHead, "kafka.example.com", append([]string{"AWS_REGION=eu-west-1"}, keys...), "ENVKEY"},
		"OAUTHBEARER": {
			"security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=" + mskPackage + "IAMOAuthBearerLoginCallbackHandler",
			mskBroker, keys, "ENVKEY",
		},

		"a wrong secret":   {mskHead, mskBroker, []string{keys[0], "AWS_SECRET_ACCESS_KEY=wrong-secret"}, "Access denied"},
		"a wrong region":   {mskHead, "kafka.example.com", append([]string{"AWS_REGION=us-east-1"}, keys...), "refused the AWS identity"},
		"no region":        {mskHead, "kafka.example.com", keys, "set AWS_REGION"},
		"no credentials":   {mskHead, mskBroker, nil, "cannot get AWS credentials"},
		"a refused role":   {mskHead + mskModule + role + ";", mskBroker, keys, "AccessDenied"},
		"a broken process": {mskHead, mskBroker, []string{"AWS_PROFILE=broken"}, "credential_process failed"},
	} {
		t.Run(name, func(t *testing.T) {
			isolateAWS(t)
			for _, variable := range tc.environment {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			c := mustLoad(t, tc.text)
			key, err := logInToMSK(t, c, tc.host)
			got := key + c.Explain(err)
			if !strings.Contains(got, tc.want) || strings.Contains(fmt.Sprint(got, err), "-secret") {
				t.Errorf("got %q (%v), want %q and no secret", got, err, tc.want)
			}
		})
	}
}

func TestProxySignsForTheBrokersOwnName(t *testing.T) {
	isolateAWS(t)
	address, signers := fakeMSK(t, mskBroker)
	c := mustLoad(t, mskHead+mskModule+`awsProfileName="shop";`)
	p, err := proxy.Listen(proxy.Config{
		Listen: "127.0.0.1:0", Bootstrap: []string{mskBroker + ":9098"}, DialMap: map[string]string{mskBroker + ":9098": address},
		Hooks: []proxy.Hook{login.Hook(c.SASL)}, DialTimeout: time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	go p.Serve(t.Context())
	client, err := kgo.NewClient(kgo.SeedBrokers(p.Addr().String()), kgo.DisableClientMetrics())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.SeedBrokers()[0].Request(t.Context(), kmsg.NewPtrMetadataRequest()); err != nil {
		t.Fatal(err)
	}
	if key := <-signers; key != "PROFILEKEY" {
		t.Errorf("%s signed", key)
	}
}

func TestMissingAWSProfileIsAnErrorAtOnce(t *testing.T) {
	isolateAWS(t)
	if _, err := Load(write(t, mskHead+mskModule+`awsProfileName="typo";`)); err == nil || !strings.Contains(err.Error(), "typo") {
		t.Errorf("got %v", err)
	}
}
