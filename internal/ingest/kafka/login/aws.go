package login

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sasl"
	mskiam "github.com/twmb/franz-go/pkg/sasl/aws"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

func newAWS(c *config.SASL) (sasl.Mechanism, error) {
	if c.AccessKeyID.IsZero() {
		return mskiam.ManagedStreamingIAM(new(awsChain).keys), nil
	}
	given := func(context.Context) (mskiam.Auth, error) {
		id, idErr := c.AccessKeyID.Reveal()
		secret, secretErr := c.SecretAccessKey.Reveal()
		token, tokenErr := c.SessionToken.Reveal()
		return mskiam.Auth{AccessKey: id, SecretKey: secret, SessionToken: token}, errors.Join(idErr, secretErr, tokenErr)
	}
	_, err := given(context.Background())
	return mskiam.ManagedStreamingIAM(given), err
}

// awsChain finds credentials as AWS's own tools do: in the environment, a profile,
// or the role of a pod, a task or an instance. It looks only once a broker asks.
type awsChain struct {
	mu       sync.Mutex
	provider aws.CredentialsProvider // which renews them
}

func (a *awsChain) keys(ctx context.Context) (mskiam.Auth, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.provider == nil {
		// MSK ends a session when its credentials expire, so they are renewed early.
		early := awsconfig.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute })
		loaded, err := awsconfig.LoadDefaultConfig(ctx, early, awsconfig.WithLogger(logging.Nop{}))
		if err != nil {
			return mskiam.Auth{}, fmt.Errorf("reading AWS's settings: %w", err)
		}
		a.provider = loaded.Credentials
	}
	found, err := a.provider.Retrieve(ctx)
	if _, ofProcess := errors.AsType[*processcreds.ProviderError](err); ofProcess { // its text can quote what the program printed
		return mskiam.Auth{}, errors.New("the credential_process of the AWS profile gave no credentials; run it to see why")
	}
	if err != nil {
		return mskiam.Auth{}, fmt.Errorf("found no credentials for AWS; give this process a role, or set sasl.access_key_id and secret_access_key: %w", err)
	}
	return mskiam.Auth{AccessKey: found.AccessKeyID, SecretKey: found.SecretAccessKey, SessionToken: found.SessionToken}, nil
}
