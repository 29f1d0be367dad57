// Command descheduler is the stock descheduler with one more Balance plugin, BufferKeeper.
package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/component-base/cli"
	"sigs.k8s.io/descheduler/cmd/descheduler/app"
	"sigs.k8s.io/descheduler/pkg/framework/pluginregistry"

	"github.com/bufferkeeper/buffer-keeper/internal/features"
)

func main() { os.Exit(cli.Run(newCommand())) }

func newCommand() *cobra.Command {
	features.AddTo(gates) // First, so that --help lists them.
	command := app.NewDeschedulerCommand(os.Stdout)
	command.AddCommand(app.NewVersionCommand())
	addFlags(command.Flags())

	runStock := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		settings, err := readSettings(command.Flags())
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()

		// No earlier, as the stock PreRunE makes the registry anew.
		p := &plugin{settings: settings}
		pluginregistry.Register(pluginName, p.build, p, &pluginArgs{}, validateArgs, nil, pluginregistry.PluginRegistry)
		if err := runStock(command, args); err != nil {
			return err
		}
		return p.finish(ctx)
	}
	return command
}
