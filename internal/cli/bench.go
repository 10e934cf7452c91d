package cli

import "github.com/spf13/cobra"

func (a *app) benchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "bench", Hidden: true}
	cmd.AddCommand(a.evolveCommand())
	return cmd
}
