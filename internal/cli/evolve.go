package cli

import "github.com/spf13/cobra"

func (a *app) evolveCommand() *cobra.Command { return &cobra.Command{Use: "evolve", Hidden: true} }
