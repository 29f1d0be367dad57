package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bufferkeeper/buffer-keeper/internal/report"
)

func newValidateCommand() *cobra.Command {
	var policies policyFlags
	command := &cobra.Command{
		Use:     "validate",
		Short:   "Check a policy file, or the policy in Helm values, offline",
		Example: "  buffer-keeper validate --policy-config-file policy.yaml\n  buffer-keeper validate --policy-config-file values.yaml",
		RunE: func(command *cobra.Command, _ []string) error {
			if policies.file == "" {
				return usageErrorf("give the policy with --policy-config-file")
			}
			if _, err := policies.load(); err != nil {
				return err
			}
			fmt.Fprintln(command.OutOrStdout(), report.Printable(policies.file), "is valid")
			return nil
		},
	}
	policies.addTo(command.Flags())
	return command
}
