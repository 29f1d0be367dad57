package main

import (
	"github.com/spf13/cobra"

	"github.com/bufferkeeper/buffer-keeper/internal/report"
)

func newStatusCommand() *cobra.Command {
	var connection connectionFlags
	var output outputFlag
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the keeper's last pass, from the cluster",
		RunE: func(command *cobra.Command, _ []string) error {
			client, namespace, err := connection.connect()
			if err != nil {
				return err
			}
			status, err := report.ReadStatus(command.Context(), client, namespace)
			if err != nil {
				return err
			}
			if output.format == jsonFormat {
				return printJSON(command.OutOrStdout(), status)
			}
			return status.Print(command.OutOrStdout(), client.Now())
		},
	}
	connection.addTo(command.Flags())
	output.addTo(command, "table or json.", jsonFormat)
	return command
}
