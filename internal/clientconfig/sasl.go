package clientconfig

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const (
	mechanisms  = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI or AWS_MSK_IAM"
	callbackKey = "sasl.client.callback.handler.class"
)

var mechanismKeys = []string{"sasl.mechanism", "sasl.mechanisms"}

func (p properties) mechanismName() (string, error) {
	chosen := p.get(mechanismKeys...)
	name := strings.ToUpper(chosen.value)
	switch {
	case name == "" && p.meansKerberos():
		return "GSSAPI", nil
	case name == "":
		return "", chosen.errorf("not set, which means GSSAPI, but the file has no Kerberos setting; set it to %s", mechanisms)
	case name == "OAUTHBEARER" && p.namesMSKHandler():
		return "AWS_MSK_IAM", nil
	case !slices.Contains([]string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI", "AWS_MSK_IAM"}, name):
		return "", chosen.notOneOf(mechanisms)
	}
	return name, nil
}

func (p properties) mechanism() (sasl.Mechanism, error) {
	name, err := p.mechanismName()
	if err != nil {
		return nil, err
	}
	classes := []string{"sasl.login.class"}
	if name != "AWS_MSK_IAM" || !p.namesMSKHandler() {
		classes = append(classes, callbackKey)
	}
	if err := p.refuse("sasl.", classes...); err != nil {
		return nil, err
	}
	jaas, err := parseJAAS(p.get(jaasKey))
	if err != nil {
		return nil, err
	}
	switch name {
	case "OAUTHBEARER":
		return p.oauthMechanism(jaas)
	case "GSSAPI":
		return p.kerberosMechanism(jaas)
	case "AWS_MSK_IAM":
		return p.mskMechanism(jaas)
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
