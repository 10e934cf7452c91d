package cli

import "github.com/spf13/cobra"

func (a *app) enginesCommand() *cobra.Command { return &cobra.Command{Use: "engines", Hidden: true} }
