package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/warning"
	"github.com/bufferkeeper/buffer-keeper/internal/report"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot/live"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

type planOptions struct {
	connection connectionFlags
	policies   policyFlags
	output     outputFlag
	files      []string
	at         *time.Time
	ratios     []policy.Ratio
}

func newPlanCommand() *cobra.Command {
	var o planOptions
	command := &cobra.Command{
		Use:   "plan",
		Short: "Show what a pass would do, and why; write nothing",
		Example: `  buffer-keeper plan --scale-down-buffer-ratio 20%
  buffer-keeper plan --policy-config-file policy.yaml -o wide
  buffer-keeper plan --compare-ratios 10%,20%,30%
  kubectl get nodes,pods,pdb -A -o json | buffer-keeper plan -f -`,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command) },
	}
	flags := command.Flags()
	o.connection.addTo(flags)
	o.policies.addTo(flags)
	o.output.addTo(command, "table, wide (adds every node and its reason) or json.", wideFormat, jsonFormat)
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "Read a `file` that kubectl get has written, in JSON or YAML, and not the cluster. Repeatable; - is standard input.")
	flags.Func("at", "Plan as if it were this `time`, such as 2027-01-04T08:00:00+01:00.", func(text string) error {
		at, err := time.Parse(time.RFC3339, text)
		if o.at = &at; err != nil {
			return errors.New("write a time with its zone, such as 2027-01-04T08:00:00Z or 2027-01-04T08:00:00+01:00")
		}
		return nil
	})
	flags.Func("compare-ratios", "Show side by side what these `ratios` would cost if every group had them, such as 0.1,0.2,0.3.", func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			ratio, err := policy.ParseRatio(text)
			if err != nil {
				return err
			}
			o.ratios = append(o.ratios, ratio)
		}
		return nil
	})
	return command
}

func (o *planOptions) run(command *cobra.Command) error {
	p, err := o.policies.load()
	if err != nil {
		return err
	}
	namespace, err := o.connection.ownNamespace()
	if err != nil {
		return err
	}
	var view *snapshot.View
	if scope := o.policies.scope(namespace); len(o.files) > 0 {
		view, err = readDumps(command, o.files, scope, p)
	} else {
		view, err = o.readLive(command.Context(), scope, p)
	}
	if err != nil {
		return err
	}
	if o.at != nil {
		view.Time = *o.at
	}
	input := plan.Input{Snapshot: view.Snapshot, Policy: p, Namespace: namespace}
	if len(o.ratios) > 0 {
		return o.compare(command, input, view.Warnings)
	}

	doc, out := report.Describe(plan.Decide(input), view.Warnings), command.OutOrStdout()
	defer report.PrintWarnings(command.ErrOrStderr(), doc.Warnings)
	if o.output.format == jsonFormat {
		return printJSON(out, doc)
	}
	if err := doc.PrintGroups(out); err != nil || o.output.format != wideFormat {
		return err
	}
	fmt.Fprintln(out)
	return doc.PrintNodes(out)
}

func (o *planOptions) readLive(ctx context.Context, scope snapshot.Scope, p *policy.Policy) (*snapshot.View, error) {
	client, _, err := o.connection.connect()
	if err != nil {
		return nil, err
	}
	cluster := live.New(client, scope, 0)
	defer cluster.Close()
	return cluster.Read(ctx, p, live.Freshness{})
}

func (o *planOptions) compare(command *cobra.Command, input plan.Input, warnings []warning.Warning) error {
	var comparison report.Comparison
	input.Forecast = true
	for _, ratio := range o.ratios {
		setRatio(&input.Policy.Defaults, ratio)
		for i := range input.Policy.Groups {
			setRatio(&input.Policy.Groups[i].Settings, ratio)
		}
		comparison.Add(ratio, plan.Decide(input), warnings)
	}
	defer report.PrintWarnings(command.ErrOrStderr(), comparison.Plans[0].Warnings)
	if o.output.format == jsonFormat {
		return printJSON(command.OutOrStdout(), comparison)
	}
	return comparison.Print(command.OutOrStdout())
}

func setRatio(settings *policy.Settings, ratio policy.Ratio) {
	settings.ScaleDownBufferRatio = &ratio
	for i := range settings.Schedules {
		settings.Schedules[i].ScaleDownBufferRatio = &ratio
	}
}
