package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/report"
)

func newStatusCommand() *cobra.Command {
	var connection connectionFlags
	var output outputFlag
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the keeper's last pass, from the cluster",
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, out := command.Context(), command.OutOrStdout()
			client, namespace, err := connection.connect()
			if err != nil {
				return err
			}
			keeper, err := report.ReadStatus(ctx, client, namespace)
			if err != nil {
				return err
			}
			if output.format == jsonFormat {
				return printJSON(out, keeper.Status)
			}
			if err := keeper.Print(out, client.Now(), isTerminal(out)); err != nil || output.format != wideFormat {
				return err
			}
			// The status has no nodes, as it would grow with the cluster.
			view, p, err := readAsKeeper(ctx, client, namespace, keeper)
			if err != nil {
				return err
			}
			fmt.Fprintln(out)
			return report.Describe(plan.Decide(plan.Input{Snapshot: view.Snapshot, Policy: p, Namespace: namespace}), nil).PrintNodes(out)
		},
	}
	connection.addTo(command.Flags())
	output.addTo(command, "table, wide (adds every node and its reason) or json.", wideFormat, jsonFormat)
	return command
}
