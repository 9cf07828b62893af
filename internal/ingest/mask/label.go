package mask

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// LabelToken is the mask token as a metric reads it. No configuration can name it.
//
// A label is published, and a token in an export or a masked file is tied to
// single records. If the two were equal, whoever held such a record could tell
// what a label stands for, and follow it into every other dataset. So a metric
// sees a second token, made from the first under a key of the dataset's own.
var LabelToken = config.Mask{Kind: "label token"}

// Relabel turns a value that has been through the mask token into its [LabelToken].
func (p *Policy) Relabel(v decode.Value, _ int64) decode.Value {
	if len(v.Text) == 0 {
		return decode.Value{}
	}
	return tokenText(p.labels.Value(v.Text))
}

func (p *Policy) labelToken(v decode.Value, at int64) decode.Value {
	return p.Relabel(p.token(v, at), at)
}

func tokenText(token [2]uint64) decode.Value {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], token[0])
	binary.BigEndian.PutUint64(raw[8:], token[1])
	return text(hex.AppendEncode(make([]byte, 0, 32), raw[:]))
}
