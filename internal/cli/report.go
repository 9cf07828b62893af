package cli

import (
	"bytes"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/privacyreport"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report -c FILE",
		Short: "Write a page for a privacy officer to sign",
		Long: "Report prints one page of Markdown: what is collected, who can read what, each metric's purpose and cost, the guarantee\n" +
			"and what it excludes, retention, and the erasures made. It holds no count of events or people, and no secret.\n" +
			"While serve holds the store, it asks the API, with an admin's token in NOISEFLOOR_TOKEN or NOISEFLOOR_ADMIN_TOKEN.",
		Example: "  noisefloor report -c shop.yaml > privacy-report.md",
		Args:    cobra.NoArgs,
	}
	p := projectFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var page bytes.Buffer // so that half a page is never printed
		err := p.ask(cmd.Context(), http.MethodGet, "/v1/report", nil, &page, func(e *engine.Engine) error {
			tokens, err := auth.Open(e.Store, e.Audit, "", e.Now)
			if err != nil {
				return err
			}
			return privacyreport.Write(&page, e, tokens.List())
		})
		if err != nil {
			return err
		}
		_, err = safeOn(cmd.OutOrStdout()).Write(page.Bytes())
		return err
	}
	return cmd
}
