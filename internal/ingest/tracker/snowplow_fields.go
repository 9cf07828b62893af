package tracker

// snowplowTexts and snowplowNumbers give the field for each of the protocol's parameters. Others are left out.
var snowplowTexts = map[string]string{
	"aid":   "app_id",
	"p":     "platform",
	"eid":   "event_id",
	"tna":   "name_tracker",
	"tv":    "v_tracker",
	"uid":   "user_id",
	"duid":  "domain_userid",
	"nuid":  "network_userid",
	"tnuid": "network_userid",
	"sid":   "domain_sessionid",
	"ip":    "user_ipaddress",
	"ua":    "useragent",
	"lang":  "br_lang",
	"tz":    "os_timezone",
	"url":   "page_url",
	"page":  "page_title",
	"refr":  "page_referrer",
	"se_ca": "se_category",
	"se_ac": "se_action",
	"se_la": "se_label",
	"se_pr": "se_property",
	"tr_id": "tr_orderid",
	"tr_af": "tr_affiliation",
	"tr_ci": "tr_city",
	"tr_st": "tr_state",
	"tr_co": "tr_country",
	"tr_cu": "tr_currency",
	"ti_id": "ti_orderid",
	"ti_sk": "ti_sku",
	"ti_nm": "ti_name",
	"ti_na": "ti_name",
	"ti_ca": "ti_category",
	"ti_cu": "ti_currency",
}

var snowplowNumbers = map[string]string{
	"vid":    "domain_sessionidx",
	"se_va":  "se_value",
	"tr_tt":  "tr_total",
	"tr_tx":  "tr_tax",
	"tr_sh":  "tr_shipping",
	"ti_pr":  "ti_price",
	"ti_qu":  "ti_quantity",
	"pp_mix": "pp_xoffset_min",
	"pp_max": "pp_xoffset_max",
	"pp_miy": "pp_yoffset_min",
	"pp_may": "pp_yoffset_max",
}

// snowplowKinds gives event and event_name for each value of e. A self-describing event is named by its schema.
var snowplowKinds = map[string]struct{ event, name string }{
	"pv": {"page_view", "page_view"},
	"pp": {"page_ping", "page_ping"},
	"se": {"struct", "event"},
	"ue": {"unstruct", ""},
	"tr": {"transaction", "transaction"},
	"ti": {"transaction_item", "transaction_item"},
}
