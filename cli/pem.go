package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/internal/yamlfile"
)

func init() { commands = append(commands, newPEM) }

func newPEM() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pem FILE",
		Short: "Write the user's key as PEM, for curl, Prometheus or your own client",
		Long: `Write the user's key as one PEM file, which serves other programs as certificate,
private key and authority. The servers' certificate names the host server.drover.`,
		Example: `  drover pem user.pem
  curl --cert user.pem --cacert user.pem --connect-to ::lab1:7420 https://server.drover/v1/nodes`,
		GroupID: groupCluster,
		Args:    cobra.ExactArgs(1),
	}
	out, conn := newOutput(cmd), newConnection(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		key, err := conn.key()
		if err != nil {
			return err
		}
		text, err := key.PEM()
		if err != nil {
			return err
		}
		if !mayHoldPEM(args[0]) {
			return badInput(fmt.Errorf("%s is there already and holds no certificate; name the file to write, and give the key to read with --key", args[0]))
		}
		if err := credential.WriteSecret(args[0], text); err != nil {
			return badInput(fmt.Errorf("%w; choose another path", err))
		}
		return out.print(map[string]any{"file": args[0], "servers": key.Servers}, func(w io.Writer) {
			fmt.Fprintf(w, "wrote %s; keep it as secret as the key\n", args[0])
		})
	}
	return cmd
}

// mayHoldPEM keeps `drover pem server.key`, an easy slip, from destroying the cluster's authority.
func mayHoldPEM(path string) bool {
	old, err := yamlfile.Text(path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && (len(old) == 0 || bytes.HasPrefix(old, []byte("-----BEGIN CERTIFICATE-----")))
}
