package clientconfig

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sasl"
	mskiam "github.com/twmb/franz-go/pkg/sasl/aws"
)

const (
	// mskPackage holds the Java classes that a file for MSK names.
	mskPackage = "software.amazon.msk.auth.iam."
	// roleSession never changes, because MSK refuses to renew a session under another name.
	roleSession = "kafkatap"
	// credentialMargin is how long before their expiry temporary credentials are replaced.
	credentialMargin = 5 * time.Minute
)

// namesMSKHandler also holds for MSK's form of OAUTHBEARER. The port that takes
// it takes AWS_MSK_IAM too, with the same credentials.
func (p properties) namesMSKHandler() bool {
	return strings.HasPrefix(p.get(callbackKey, "sasl.login.callback.handler.class").value, mskPackage)
}

// mskLogin signs each login with the credentials that the AWS SDK finds.
type mskLogin struct{ provider aws.CredentialsProvider }

func (p properties) mskMechanism(jaas properties) (sasl.Mechanism, error) {
	if provider := jaas.get("awsMskRegionProvider"); provider.isSet() {
		return nil, provider.errorf("not supported; remove it, and set AWS_REGION")
	}
	keepFresh := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = credentialMargin }
	settings, err := config.LoadDefaultConfig(context.Background(),
		config.WithSharedConfigProfile(jaas.get("awsProfileName").value),
		config.WithRegion(jaas.get("awsStsRegion").value),
		config.WithDefaultRegion("aws-global"),
		config.WithLogger(logging.Nop{}),
		config.WithCredentialsCacheOptions(keepFresh),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, roleSession)
		}),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, roleSession)
		}),
	)
	if err != nil {
		return nil, p.get(mechanismKeys...).errorf("cannot read the AWS settings: %w; check awsProfileName, AWS_PROFILE and the files in ~/.aws", err)
	}
	role := jaas.get("awsRoleArn")
	if !role.isSet() {
		return mskLogin{settings.Credentials}, nil
	}
	if key := jaas.get("awsRoleAccessKeyId"); key.isSet() {
		settings.Credentials = credentials.NewStaticCredentialsProvider(key.value, jaas.get("awsRoleSecretAccessKey").value, jaas.get("awsRoleSessionToken").value)
	}
	assumed := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), role.value, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(jaas.get("awsRoleSessionName").value, roleSession)
		if id := jaas.get("awsRoleExternalId"); id.isSet() {
			o.ExternalID = &id.value
		}
	})
	return mskLogin{aws.NewCredentialsCache(assumed, keepFresh)}, nil
}

func (mskLogin) Name() string { return "AWS_MSK_IAM" }

func (m mskLogin) Authenticate(ctx context.Context, broker string) (sasl.Session, []byte, error) {
	found, err := m.provider.Retrieve(ctx)
	if err != nil {
		return nil, nil, noAWSCredentials(err)
	}
	auth := mskiam.Auth{AccessKey: found.AccessKeyID, SecretKey: found.SecretAccessKey, SessionToken: found.SessionToken, UserAgent: "kafkatap"}
	session, message, err := auth.AsManagedStreamingIAMMechanism().Authenticate(ctx, broker)
	if err != nil {
		return nil, nil, &credentialError{"cannot sign the login: " + err.Error() + "; use the broker's name at AWS, or set AWS_REGION"}
	}
	return session, message, nil
}

func noAWSCredentials(err error) error {
	// The SDK quotes what the program printed, which may be the secret key.
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return &credentialError{"the AWS profile's credential_process failed, or printed no valid credentials; run it by hand to see why"}
	}
	return &credentialError{"cannot get AWS credentials: " + err.Error() +
		"; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or check the role of the pod or the instance"}
}
