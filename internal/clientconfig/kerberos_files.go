package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/twmb/franz-go/pkg/sasl"
)

// kerberosSource is a keytab or a ticket cache. The library's errors about
// these files quote their bytes, so none of them is passed on.
type kerberosSource struct {
	path     string
	isKeytab bool
	// principal is empty for the keytab's first.
	principal string
	// named is the setting to blame.
	named  setting
	realms *config.Config
}

// meansKerberos is for a file that names no mechanism, where GSSAPI is Kafka's default.
func (p properties) meansKerberos() bool {
	return strings.Contains(p.get(jaasKey).value, "Krb5LoginModule") ||
		slices.ContainsFunc(p.settings, func(s setting) bool { return strings.HasPrefix(s.key, "sasl.kerberos.") })
}

func (p properties) kerberosMechanism(jaas properties) (sasl.Mechanism, error) {
	source, err := p.kerberosSource(jaas)
	if err != nil {
		return nil, err
	}
	if source.realms, err = loadKrb5Conf(); err != nil {
		return nil, p.get(mechanismKeys...).errorf("%w", err)
	}
	login := &kerberosLogin{
		service:  cmp.Or(p.get("sasl.kerberos.service.name").value, jaas.get("serviceName").value, "kafka"),
		source:   source,
		failures: map[string]error{},
	}
	return login, login.reload()
}

// cacheType matches the start of a cache that is not a file. A drive letter is shorter.
var cacheType = regexp.MustCompile(`^[A-Z]{3,}:`)

func (p properties) kerberosSource(jaas properties) (kerberosSource, error) {
	useKeytab := jaas.get("useKeyTab")
	table := cmp.Or(ifSet(jaas.get("keyTab")), p.get("sasl.kerberos.keytab"))
	if table.isSet() && !strings.EqualFold(useKeytab.value, "false") {
		principal := cmp.Or(jaas.get("principal").value, p.get("sasl.kerberos.principal").value)
		return kerberosSource{path: table.path(), isKeytab: true, principal: principal, named: table}, nil
	}
	if strings.EqualFold(useKeytab.value, "true") {
		return kerberosSource{}, useKeytab.errorf(`it needs keyTab="FILE" beside it`)
	}
	if cache := jaas.get("ticketCache"); cache.isSet() {
		return kerberosSource{path: strings.TrimPrefix(cache.path(), "FILE:"), named: cache}, nil
	}
	named := p.get(mechanismKeys...)
	path := strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid())), "FILE:")
	if cacheType.MatchString(path) {
		return kerberosSource{}, named.errorf("the ticket cache %s is not a file; set KRB5CCNAME=FILE:PATH and run kinit, or use a keytab", path)
	}
	return kerberosSource{path: path, named: named}, nil
}

// ifSet lets cmp.Or pass over a setting that has no value.
func ifSet(s setting) setting {
	if !s.isSet() {
		return setting{}
	}
	return s
}

func loadKrb5Conf() (*config.Config, error) {
	path := filepath.SplitList(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))[0]
	data, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; set KRB5_CONFIG to the krb5.conf that names your realm's KDC", path, err)
	}
	var realms *config.Config
	err = withoutPanic(func() (err error) {
		realms, err = config.NewFromString(decodeText(data))
		return err
	})
	// Settings for Kerberos 4 are reported, and skipped.
	if _, skipped := errors.AsType[config.UnsupportedDirective](err); err != nil && !skipped {
		return nil, fmt.Errorf("%s is not a valid krb5.conf: %w", path, err)
	}
	return realms, nil
}

// withoutPanic is for the library's parsers, which run past the end of a damaged file.
func withoutPanic(parse func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is damaged")
		}
	}()
	return parse()
}

// withoutFAST is needed for Active Directory.
var withoutFAST = client.DisablePAFXFAST(true)

func (s kerberosSource) open() (*client.Client, error) {
	if s.isKeytab {
		return s.openKeytab()
	}
	data, err := readFile(s.path)
	if err != nil {
		return nil, s.named.errorf("cannot read the ticket cache %s: %w; run kinit with KRB5CCNAME=FILE:PATH, or name a keytab", s.path, err)
	}
	var opened *client.Client
	err = withoutPanic(func() error {
		var cache credentials.CCache
		if err := cache.Unmarshal(data); err != nil {
			return err
		}
		opened, err = client.NewFromCCache(&cache, s.realms, withoutFAST)
		return err
	})
	if err != nil {
		return nil, s.named.errorf("%s is not a ticket cache with a ticket-granting ticket; run kinit", s.path)
	}
	return opened, nil
}

func (s kerberosSource) openKeytab() (*client.Client, error) {
	data, err := readFile(s.path)
	if err != nil {
		return nil, s.named.errorf("cannot read %s: %w; check the path and its permissions", s.named.shownPath(), err)
	}
	table := keytab.New()
	if withoutPanic(func() error { return table.Unmarshal(data) }) != nil || len(table.Entries) == 0 {
		return nil, s.named.errorf("%s is not a whole keytab; check it with klist -k", s.named.shownPath())
	}
	var held []string
	for _, entry := range table.Entries {
		held = append(held, entry.Principal.String())
	}
	principal := cmp.Or(s.principal, held[0])
	if !strings.Contains(principal, "@") {
		principal += "@" + s.realms.LibDefaults.DefaultRealm
	}
	if !slices.Contains(held, principal) {
		held = slices.Compact(held)
		return nil, s.named.errorf("it has no key for the principal %q, only for %q", principal, held[:min(len(held), 8)])
	}
	// The KDC must answer with a kind of key that the keytab has.
	realms := *s.realms
	realms.LibDefaults.DefaultTktEnctypeIDs = nil
	for i, entry := range table.Entries {
		if kind := entry.Key.KeyType; held[i] == principal && slices.Contains(s.realms.LibDefaults.DefaultTktEnctypeIDs, kind) {
			realms.LibDefaults.DefaultTktEnctypeIDs = append(realms.LibDefaults.DefaultTktEnctypeIDs, kind)
		}
	}
	if realms.LibDefaults.DefaultTktEnctypeIDs == nil {
		return nil, s.named.errorf("it has no key of a kind that default_tkt_enctypes in krb5.conf allows; compare them with klist -ke")
	}
	at := strings.LastIndexByte(principal, '@')
	return client.NewWithKeytab(principal[:at], principal[at+1:], table, &realms, withoutFAST), nil
}
