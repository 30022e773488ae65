package clientconfig

import (
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const mechanisms = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"

func (p properties) mechanism() (sasl.Mechanism, error) {
	chosen := p.get("sasl.mechanism", "sasl.mechanisms")
	name := strings.ToUpper(chosen.value)
	switch name {
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER":
	case "":
		return nil, chosen.errorf("not set, which means GSSAPI (Kerberos), and that is not supported; set it to %s", mechanisms)
	default:
		return nil, chosen.notOneOf(mechanisms)
	}
	if err := p.refuse("sasl.", "sasl.client.callback.handler.class", "sasl.login.class"); err != nil {
		return nil, err
	}
	jaas, err := parseJAAS(p.get(jaasKey))
	if err != nil {
		return nil, err
	}
	if name == "OAUTHBEARER" {
		return p.oauthMechanism(jaas)
	}
	user, err := p.credential(jaas, "username", "sasl.username")
	if err != nil {
		return nil, err
	}
	password, err := p.credential(jaas, "password", "sasl.password")
	if err != nil {
		return nil, err
	}
	if name == "PLAIN" {
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(jaas.get("tokenauth").value, "true")}
	if name == "SCRAM-SHA-256" {
		return auth.AsSha256Mechanism(), nil
	}
	return auth.AsSha512Mechanism(), nil
}

// credential finds a value that may be a JAAS option or a property.
func (p properties) credential(jaas properties, option string, keys ...string) (string, error) {
	inJAAS := jaas.get(option)
	property := p.get(keys...)
	line := p.get(jaasKey)
	switch {
	case inJAAS.isSet() && property.isSet() && inJAAS.value != property.value:
		return "", property.errorf("differs from the %s in sasl.jaas.config; keep one of them", option)
	case inJAAS.isSet():
		return inJAAS.value, nil
	case property.isSet():
		return property.value, nil
	case line.isSet():
		return "", line.errorf(`it has no %s="..."; if that is on a later line, end each line before it with a backslash`, option)
	}
	return "", property.errorf(`not set; set it, or give %s="..." in sasl.jaas.config`, option)
}
