package privacyreport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// field is what becomes of one listed field.
type field struct {
	Name      string
	Class     config.Class
	Treatment string
	Usable    bool // by metrics, and so kept in the archive
}

func fieldsOf(p *mask.Policy) (fields []field) {
	d := p.Dataset
	usable := metric.UsableFields(d)
	for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
		f := d.Fields[name]
		if d.Person.Has(name) && f.Mask.Kind != config.MaskDrop { // whatever its class
			f.Mask = config.Mask{Kind: config.MaskToken}
		}
		fields = append(fields, field{
			Name:      name,
			Class:     f.Class,
			Treatment: treatmentOf(f),
			Usable:    slices.ContainsFunc(usable, func(u metric.Field) bool { return u.Name == name }),
		})
	}
	return fields
}

// treatmentOf says what the mask that a field has, or that its class implies, leaves of a value.
func treatmentOf(f config.Field) string {
	m := f.Mask
	switch m.Kind {
	case config.MaskDrop:
		return "Removed."
	case config.MaskRedact:
		return "Blanked out."
	case config.MaskToken:
		return "Replaced by a code. Equal values get equal codes."
	case config.MaskFPE:
		return "Encrypted into a value of the same shape. Someone with clearance can reverse that."
	case config.MaskScrub:
		return "Free text, from which things such as e-mail addresses and phone numbers are removed. People's names and street addresses stay."
	case config.MaskPartial:
		if m.First != nil || m.Last != nil {
			none := new(0)
			return fmt.Sprintf("Partly hidden. The first %d and last %d letters or digits stay.", *cmp.Or(m.First, none), *cmp.Or(m.Last, none))
		}
		return "Partly hidden. A few characters at its ends stay, and an e-mail address keeps its domain."
	case config.MaskGeneralize:
		return "Made coarser: " + coarser(m) + "."
	}
	switch f.Class {
	case config.Confidential:
		return "Removed."
	case config.Sensitive:
		return "Blanked out."
	}
	return "Not masked."
}

// coarser says what a value is generalised to. It gives a figure only where the settings do.
func coarser(m config.Mask) string {
	switch {
	case m.Prefix != nil && cmp.Or(m.To, config.ToIP) == config.ToIP:
		return fmt.Sprintf("an internet address becomes its network, of which IPv4 keeps %d bits in 32", *m.Prefix)
	case m.Decimals != nil && cmp.Or(m.To, config.ToCoordinates) == config.ToCoordinates:
		return "a position is rounded to " + counted(fmt.Sprint(*m.Decimals), "decimal place") + " of a degree"
	case m.Band != nil && cmp.Or(m.To, config.ToAge) == config.ToAge:
		return "an age or a date of birth becomes a band of " + counted(fmt.Sprint(*m.Band), "year")
	case m.To == config.ToIP:
		return "an internet address becomes its network"
	case m.To == config.ToCoordinates:
		return "a position is rounded"
	case m.To == config.ToAge:
		return "an age or a date of birth becomes a band of years"
	case m.To == config.ToMonth:
		return "a date becomes its month"
	}
	return "it becomes a network, a rounded position, a band of ages or a month, whichever it looks like"
}

// export is what one export's audience gets of each record.
type export struct {
	Name, Topic   string
	Filtered      bool
	Clear, Masked []string // the fields of which something is left
}

func exportsOf(p *mask.Policy) (exports []export) {
	for _, x := range p.Dataset.Exports {
		out := export{Name: x.Name, Topic: x.Topic, Filtered: x.Where != ""}
		masks := p.Masks(x.Clearance)
		for _, name := range slices.Sorted(maps.Keys(masks)) {
			switch masks[name].Kind {
			case "":
				out.Clear = append(out.Clear, name)
			case config.MaskDrop, config.MaskRedact:
			default:
				out.Masked = append(out.Masked, name)
			}
		}
		exports = append(exports, out)
	}
	return exports
}
