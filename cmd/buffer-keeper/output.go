package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/bufferkeeper/buffer-keeper/internal/report"
)

type format string

const (
	tableFormat format = "table"
	wideFormat  format = "wide"
	jsonFormat  format = "json"
)

// outputFlag is one of the formats that a command offers.
type outputFlag struct {
	format  format
	offered []string
}

func (o *outputFlag) addTo(command *cobra.Command, usage string, others ...format) {
	o.format = tableFormat
	for _, offered := range append([]format{tableFormat}, others...) {
		o.offered = append(o.offered, string(offered))
	}
	command.Flags().VarP(o, "output", "o", usage)
	utilruntime.Must(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(o.offered, cobra.ShellCompDirectiveNoFileComp)))
}

func (o *outputFlag) String() string { return string(o.format) }
func (o *outputFlag) Type() string   { return "format" }

func (o *outputFlag) Set(text string) error {
	if !slices.Contains(o.offered, text) {
		return fmt.Errorf("want one of %s", strings.Join(o.offered, ", "))
	}
	o.format = format(text)
	return nil
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func warn(command *cobra.Command, message string) {
	fmt.Fprintln(command.ErrOrStderr(), "Warning:", report.Printable(message))
}
