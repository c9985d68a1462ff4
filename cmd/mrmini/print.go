package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// withJSON gives a command the flag --json.
func withJSON(help string, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, help)
	return cmd
}

func wantsJSON(cmd *cobra.Command) bool { return cmd.Flag("json").Value.String() == "true" }

// printResult writes a command's result in the form that --json chooses.
func printResult(cmd *cobra.Command, value any, text string) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, value)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), text)
	return err
}

// printListing is printResult for a table.
func printListing(cmd *cobra.Command, value any, rows [][]string) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, value)
	}
	return printTable(cmd, rows)
}

// printJSON writes a command's result for programs.
func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable writes a command's result for people, in aligned columns. Cells
// may hold users' text.
func printTable(cmd *cobra.Command, rows [][]string) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable.Line(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// warn tells the user of something that does not stop the command.
func warn(cmd *cobra.Command, text string) {
	fmt.Fprintln(cmd.ErrOrStderr(), "warning:", printable.Line(text))
}
