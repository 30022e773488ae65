package cli

import (
	"errors"

	"kafkatap/internal/clientconfig"
	"kafkatap/internal/intercept/login"
)

// secure loads the files that the flags name into f.config.
func (f *proxyFlags) secure() (err error) {
	c := &f.config
	warn := func(err error) { c.Log.Warn(err.Error()) }
	if f.serverFiles.Cert != "" {
		if c.ClientTLS, err = login.ServerTLS(f.serverFiles, warn); err != nil {
			return err
		}
	}
	if f.commandConfig == "" {
		return nil
	}
	cluster, err := clientconfig.Load(f.commandConfig)
	if err != nil {
		return err
	}
	c.BrokerTLS = cluster.TLS
	c.ExplainTLS = func(err error) error {
		if sentence := cluster.Explain(err); sentence != "" {
			return errors.New(sentence)
		}
		return err
	}
	if cluster.SASL != nil {
		c.Hooks = append(c.Hooks, login.Hook(cluster.SASL))
	}
	if cluster.HasCredentials() && f.serverFiles.ClientCA == "" && !f.shareCredentials {
		if err := login.CheckExposure(c.Listen); err != nil {
			return exitError{exitUsage, err}
		}
	}
	return nil
}
