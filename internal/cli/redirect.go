package cli

import (
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"kafkatap/internal/intercept/redirect"
)

type redirectFlags struct {
	rules    redirect.Rules
	backend  string
	ports    portList
	networks hostList
	uids     []uint
}

func init() { commands = append(commands, newRedirectCommand) }

func newRedirectCommand() *cobra.Command {
	var f redirectFlags
	cmd := &cobra.Command{
		Use:   "redirect [print|apply|remove]",
		Short: "Send Kafka connections to a transparent proxy (Linux)",
		Long: `Print, apply or remove the firewall rules that send this network namespace's
Kafka connections to "kafkatap proxy --transparent". The default is to print.
Applying replaces earlier rules, and needs CAP_NET_ADMIN and nft or iptables.`,
		Example: `  kafkatap redirect print --port 9092,9094-9096
  kafkatap redirect apply --exempt-uid 65532     # in an init container
  kafkatap redirect remove`,
		ValidArgs: []string{"print", "apply", "remove"},
		RunE: func(cmd *cobra.Command, args []string) error {
			verb := append(args, "print")[0]
			if len(args) > 1 || verb != "print" && verb != "apply" && verb != "remove" {
				return usageErrorf("redirect takes one of print, apply and remove, not %q", args)
			}
			backend := redirect.Backend(f.backend)
			if f.backend == "auto" {
				backend = redirect.InstalledBackend()
			}
			steps, err := f.steps(backend, verb)
			if err != nil {
				return exitError{exitUsage, err}
			}
			if verb == "print" {
				_, err = io.WriteString(cmd.OutOrStdout(), redirect.Script(steps))
				return err
			}
			if err := redirect.Run(cmd.Context(), append(steps, backend.RemoveOther()...)); err != nil {
				return err
			}
			if verb == "apply" {
				say(cmd.ErrOrStderr(), fmt.Sprintf("new connections to the brokers now go to port %d; undo that with 'kafkatap redirect remove'", f.rules.To))
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.Var(&f.ports, "port", "the brokers' ports, as `N[,N-M]` (default 9092)")
	flags.Var(&f.networks, "host", "only destinations with these addresses, or in these networks")
	flags.Uint16Var(&f.rules.To, "to", 19092, "the proxy's `PORT`")
	flags.Uint32Var(&f.rules.Mark, "mark", redirect.DefaultMark, "exempt connections with the firewall mark `N`")
	flags.UintSliceVar(&f.uids, "exempt-uid", nil, "exempt the connections of this `UID`, for a proxy without CAP_NET_ADMIN; may be repeated")
	flags.BoolVar(&f.rules.Inbound, "inbound", false, "also redirect connections from other hosts, for a proxy beside a broker")
	f.backend = "auto"
	addChoice(cmd, &f.backend, "backend", "", "the firewall to use", "auto", string(redirect.NFTables), string(redirect.IPTables))
	flags.Lookup("mark").DefValue = fmt.Sprintf("%#x", redirect.DefaultMark)
	flags.Lookup("exempt-uid").DefValue = ""
	return cmd
}

func (f *redirectFlags) steps(backend redirect.Backend, verb string) ([]redirect.Step, error) {
	if verb == "remove" {
		return backend.Remove(), nil
	}
	f.rules.Networks = f.networks
	for _, ports := range f.ports {
		f.rules.Ports = append(f.rules.Ports, [2]uint16{ports.First, ports.Last})
	}
	if f.rules.Ports == nil {
		f.rules.Ports = [][2]uint16{{9092, 9092}}
	}
	for _, uid := range f.uids {
		if uint64(uid) >= math.MaxUint32 {
			return nil, fmt.Errorf("--exempt-uid %d is too large for a user id", uid)
		}
		f.rules.UIDs = append(f.rules.UIDs, uint32(uid))
	}
	return backend.Apply(&f.rules), f.rules.Validate()
}
