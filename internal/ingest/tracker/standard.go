package tracker

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The functions here report whether a path is one that the protocol or its SDKs
// fill in by themselves, as opposed to one that their caller has thought of.

// IsSegments is for Segment and RudderStack.
var IsSegments = anyOf(
	"type event name category channel userId anonymousId previousId groupId messageId version",
	"timestamp originalTimestamp sentAt receivedAt integrations.* _metadata.*",
	"context.active context.ip context.locale context.timezone context.userAgent context.channel context.groupId",
	"context.sessionId context.sessionStart context.instanceId context.userAgentData.* context.ua-ch.*",
	"context.app.* context.campaign.* context.device.* context.library.* context.location.* context.network.*",
	"context.os.* context.page.* context.referrer.* context.screen.* context.consentManagement.* context.traits.anonymousId",
	// A page call repeats context.page.
	"properties.name properties.category properties.path properties.referrer properties.search properties.title",
	"properties.url properties.tab_url properties.referring_domain properties.initial_referrer properties.initial_referring_domain",
)

// IsOTLPs is for OpenTelemetry.
var IsOTLPs = anyOf("timestamp severity_number severity_text event_name trace_id span_id body resource.* scope.*")

// IsSnowplows is for Snowplow, and takes in the schemas that its maker's own plugins use.
func IsSnowplows(path string) bool { return isSnowplowColumn(path) || isSnowplowSchema(path) }

var isSnowplowColumn = anyOf(slices.Concat(
	slices.Collect(maps.Values(snowplowTexts)),
	slices.Collect(maps.Values(snowplowNumbers)),
	[]string{
		"event event_name event_vendor page_urlhost page_urlpath refr_urlhost refr_urlpath",
		"derived_tstamp collector_tstamp dvce_created_tstamp dvce_sent_tstamp true_tstamp",
		"mkt_source mkt_medium mkt_campaign mkt_term mkt_content",
	},
)...)

var isSnowplowSchema = regexp.MustCompile(`^(unstruct_event|contexts?)_(com_snowplowanalytics|org_w3|org_whatwg|org_ietf)_`).MatchString

// anyOf matches the paths in some lists. One that ends in .* also stands for all beneath it.
func anyOf(lists ...string) func(path string) bool {
	exact := map[string]bool{}
	var prefixes []string
	for path := range strings.FieldsSeq(strings.Join(lists, " ")) {
		path, isTree := strings.CutSuffix(path, ".*")
		exact[path] = true
		if isTree {
			prefixes = append(prefixes, path+".")
		}
	}
	return func(path string) bool {
		return exact[path] || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	}
}
