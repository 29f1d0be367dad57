package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/report"
)

func newExplainCommand() *cobra.Command {
	var source sourceFlags
	var output outputFlag
	command := &cobra.Command{
		Use:   "explain NODE",
		Short: "Say what keeps a node, and what would free it",
		Long:  "Say what keeps a node, and what would free it. It goes by the running keeper's policy, unless you give one.",
		Args:  oneArgument("a node"),
		RunE: func(command *cobra.Command, args []string) error {
			source.installed = !source.policies.given() && len(source.files) == 0
			input, warnings, err := source.read(command)
			if err != nil {
				return err
			}
			report.PrintWarnings(command.ErrOrStderr(), warnings)
			node := strings.TrimPrefix(args[0], "node/")
			found := plan.Explain(input, node)
			if found == nil {
				return fmt.Errorf("there is no node %q: list them with plan -o wide", node)
			}
			explanation := report.Explain(found, input.State.Paused)
			if output.format == jsonFormat {
				return printJSON(command.OutOrStdout(), explanation)
			}
			return explanation.Print(command.OutOrStdout())
		},
	}
	source.addTo(command.Flags())
	output.addTo(command, "table or json.", jsonFormat)
	return command
}
