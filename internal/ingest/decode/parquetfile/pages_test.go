package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func marshal(v any) []byte { return must(thrift.Marshal(new(thrift.CompactProtocol), v)) }

func withFooter(pages, footer []byte) string {
	return "PAR1" + string(pages) + string(footer) + string(binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))) + "PAR1"
}

// built returns a file with one optional column of text, x. Its metadata has a key with no value.
func built(codec format.CompressionCodec, rows int64, pages ...[]byte) string {
	type key struct {
		Key string `thrift:"1,required"`
	}
	type metadata struct {
		Codec  format.CompressionCodec `thrift:"4,required"`
		Size   int64                   `thrift:"7,required"`
		Keys   []key                   `thrift:"8,required"`
		DataAt int64                   `thrift:"9,required"`
	}
	type chunk struct {
		Metadata metadata `thrift:"3,required"`
	}
	type group struct {
		Columns []chunk `thrift:"1,required"`
		Rows    int64   `thrift:"3,required"`
	}
	type file struct {
		Schema []format.SchemaElement `thrift:"2,required"`
		Groups []group                `thrift:"4,required"`
		Keys   []key                  `thrift:"5,required"`
	}
	data := slices.Concat(pages...)
	keys := []key{{"alone"}}
	return withFooter(data, marshal(&file{
		Schema: []format.SchemaElement{
			{Name: "root", NumChildren: thrift.New[int32](1)},
			{Name: "x", Type: thrift.New(format.ByteArray), RepetitionType: thrift.New(format.Optional)},
		},
		Groups: []group{{[]chunk{{metadata{codec, int64(len(data)), keys, 4}}}, rows}},
		Keys:   keys,
	}))
}

func prefixed(b []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(b))), b...)
}

// run returns a level that is repeated.
func run(count uint64, level byte) []byte { return append(binary.AppendUvarint(nil, count<<1), level) }

func pageV1(values, claimed int, how format.Encoding, packed []byte) []byte {
	h := pageHeader{Type: format.DataPage, Unpacked: int32(claimed), Packed: int32(len(packed))}
	h.V1 = &dataHeaderV1{Values: int32(values), Encoding: how, Definitions: format.RLE, Repetitions: format.RLE}
	return append(marshal(&h), packed...)
}

func pageV2(values int, levels, packed []byte) []byte {
	h := pageHeader{Type: format.DataPageV2, Packed: int32(len(levels) + len(packed))}
	h.V2 = &dataHeaderV2{Values: int32(values), DefinitionsSize: int32(len(levels))}
	return slices.Concat(marshal(&h), levels, packed)
}

// plain returns the levels and values of a version 1 page that repeats one text.
func plain(count int, text string) []byte {
	return append(prefixed(run(uint64(count), 1)), bytes.Repeat(prefixed([]byte(text)), count)...)
}

func pack(codec format.CompressionCodec, data []byte) []byte {
	if codec == format.Lz4Raw {
		block := make([]byte, lz4.CompressBlockBound(len(data)))
		return block[:must(lz4.CompressBlock(data, block, nil))]
	}
	return must(parquet.LookupCompressionCodec(codec).Encode(nil, data))
}

var codecs = []format.CompressionCodec{format.Snappy, format.Gzip, format.Brotli, format.Zstd, format.Lz4Raw}

// wantBoth checks the values of x, in a file and in its rewrite.
func wantBoth(t *testing.T, file string, values ...string) {
	t.Helper()
	var want []string
	for i, v := range values {
		want = append(want, fmt.Sprint(i+1, ": ", v))
	}
	wantRecords(t, file, require("x"), want...)
	wantRecords(t, rewritten(t, file, nil), require("x"), want...)
}

func TestOtherWritersFilesAreReadAndRewritten(t *testing.T) {
	halves := []string{"1", "-2.5", "0.099975586", "65504", "0.000000059604645", "+Inf", "∅"}
	for _, name := range []string{"fastparquet-lz4.parquet", "pyarrow-brotli.parquet", "pyarrow-delta.parquet"} {
		var want []string
		for i := range 300 {
			user := fmt.Sprint("user", i%7)
			if i%3 == 0 {
				user = "∅"
			}
			half := "∅"
			if strings.HasPrefix(name, "pyarrow") {
				half = halves[i%7]
			}
			want = append(want, fmt.Sprintf("%d: %d|%s|∅|%v|%s", i+1, i, user, i%5 == 0, half))
		}
		o := decode.Options{Paths: []string{"id", "name", "none", "flag", "half"}}
		wantRecords(t, fixture(t, name), o, want...)
		wantRecords(t, rewritten(t, fixture(t, name), nil), o, want...)
	}
}

func TestARewriteGivesNoBoundsToFloat16(t *testing.T) {
	footer := footerOf(t, rewritten(t, fixture(t, "pyarrow-brotli.parquet"), nil))
	if bounds := footer.RowGroups[0].Columns[4].MetaData.Statistics; len(bounds.MinValue)+len(bounds.MaxValue) > 0 {
		t.Errorf("the bounds are %x and %x, in the order of bytes", bounds.MinValue, bounds.MaxValue)
	}
}

func TestEveryFormOfLegacyLZ4IsRead(t *testing.T) {
	data := plain(40, "again and again")
	hadoop := func(parts ...[]byte) []byte {
		frame := binary.BigEndian.AppendUint32(nil, uint32(len(slices.Concat(parts...))))
		for _, part := range parts {
			block := pack(format.Lz4Raw, part)
			frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(block))), block...)
		}
		return frame
	}
	var frame bytes.Buffer
	w := lz4.NewWriter(&frame)
	must(w.Write(data))
	must(0, w.Close())
	for name, packed := range map[string][]byte{
		"Hadoop's":              hadoop(data),
		"two frames":            append(hadoop(data[:300]), hadoop(data[300:])...),
		"two blocks in a frame": hadoop(data[:300], data[300:]),
		"a bare block":          pack(format.Lz4Raw, data),
		"an LZ4 frame":          frame.Bytes(),
	} {
		t.Run(name, func(t *testing.T) {
			wantBoth(t, built(format.Lz4, 40, pageV1(40, len(data), format.Plain, packed)), slices.Repeat([]string{"again and again"}, 40)...)
			wantFailure(t, built(format.Lz4, 40, pageV1(40, len(data), format.Plain, packed[:len(packed)/2])), require("x"), "damaged")
		})
	}
}

func TestPagesWithNoValuesAreRead(t *testing.T) {
	for _, codec := range codecs {
		wantBoth(t, built(codec, 3,
			pageV2(1, run(1, 0), nil),
			pageV2(0, nil, nil),
			pageV1(0, 0, format.Plain, nil),
			pageV2(1, run(1, 0), pack(codec, nil)),
			pageV2(1, run(1, 1), pack(codec, prefixed([]byte("a")))),
		), "∅", "∅", "a")
	}
}

func TestOldBitPackedLevelsAreRead(t *testing.T) {
	data := slices.Concat([]byte{0b1010_0000}, prefixed([]byte("a")), prefixed([]byte("b")))
	h := pageHeader{Packed: int32(len(data)), V1: &dataHeaderV1{Values: 4, Definitions: format.BitPacked}}
	wantBoth(t, built(format.Uncompressed, 4, marshal(&h), data), "a", "∅", "b", "∅")
}

func TestAPageIsLimitedByWhatItUnpacksTo(t *testing.T) {
	large := plain(smallPage/1000, strings.Repeat("x", 1000))
	for _, codec := range codecs {
		wantBoth(t, built(codec, 1, pageV1(1, math.MaxInt32, format.Plain, pack(codec, plain(1, "a")))), "a")

		packed := pack(codec, large)
		wantFailure(t, built(codec, 1, pageV1(1, 100, format.Plain, packed)), require("x"), "more than its header says")
		u := unpacker{room: int64(len(large))}
		if page, err := u.unpack(codec, packed, math.MaxInt32); err != nil || !bytes.Equal(page, large) {
			t.Errorf("%v, with just enough room: got %d bytes, %v", codec, len(page), err)
		}
		u.room--
		if _, err := u.unpack(codec, packed, math.MaxInt32); !errors.Is(err, errLargePages) {
			t.Errorf("%v, with too little room: got %v", codec, err)
		}
	}
}

func TestClosedPagesGiveBackTheirRoom(t *testing.T) {
	r := strings.NewReader(fixture(t, "snappy.parquet"))
	f := must(newFileReader(r, r, decode.Options{}))
	f.readWhole()
	must(0, f.Next(new(decode.Chunk)))
	if f.unpacker.room >= maxHeld {
		t.Error("open pages take no room")
	}
	for f.Next(new(decode.Chunk)) == nil {
		continue
	}
	f.Close()
	if f.unpacker.room != maxHeld {
		t.Errorf("%d bytes are still held", maxHeld-f.unpacker.room)
	}
}

func TestNoStatedSizeIsBelieved(t *testing.T) {
	const huge = math.MaxInt32
	varint := binary.AppendUvarint(nil, huge)
	defined := prefixed(run(huge, 1))
	one := func(values int, how format.Encoding, data ...[]byte) string {
		return built(format.Uncompressed, 1, pageV1(values, 0, how, slices.Concat(data...)))
	}
	deltas := func(numbers ...int32) []byte { return must(parquet.DeltaBinaryPacked.EncodeInt32(nil, numbers)) }
	manyDeltas := slices.Concat([]byte{0x80, 1, 4}, varint, []byte{0})
	// Each of these values but the first repeats the whole of the one before it.
	const count, length = 20_000, 100_000
	prefixes := slices.Repeat([]int32{length}, count)
	prefixes[0] = 0
	suffixes := make([]int32, count)
	suffixes[0] = length
	// A frame of 4 KiB, whose blocks each repeat a byte 128 Ki times.
	zstdBomb := slices.Concat([]byte("\x28\xb5\x2f\xfd\x00\x38"), bytes.Repeat([]byte{2, 0, 0x10, 0}, 1000), []byte{3, 0, 0x10, 0})

	for name, c := range map[string]struct{ file, want string }{
		"a count of values":  {one(huge, format.Plain, defined), "fewer values"},
		"a count of deltas":  {one(huge, format.DeltaLengthByteArray, defined, manyDeltas), "fewer values"},
		"a second count":     {one(1, format.DeltaByteArray, defined, deltas(0), manyDeltas), "damaged"},
		"shared prefixes":    {one(count, format.DeltaByteArray, defined, deltas(prefixes...), deltas(suffixes...), make([]byte, length)), "smaller pages"},
		"Snappy's length":    {built(format.Snappy, 1, pageV1(1, huge, format.Plain, binary.AppendUvarint(nil, maxHeld/2))), "does not unpack"},
		"a bad LZ4 block":    {built(format.Lz4Raw, 1, pageV1(1, huge, format.Plain, []byte{0x10, 'a', 9, 9, 0})), "does not unpack"},
		"a bomb":             {built(format.Zstd, 1, pageV1(1, 100<<20, format.Plain, zstdBomb)), "more than its header says"},
		"a header's bytes":   {built(format.Uncompressed, 1, []byte{0x98}, varint), "header cannot be read"},
		"the footer's list":  {withFooter(nil, append([]byte{0x29, 0xfc}, varint...)), "not a whole"},
		"the footer's depth": {withFooter(nil, bytes.Repeat([]byte{0x9c}, 1<<20)), "not a whole"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			wantFailure(t, c.file, require("x"), c.want)
			runtime.ReadMemStats(&after)
			if taken := after.TotalAlloc - before.TotalAlloc; taken > 6*smallPage {
				t.Errorf("it took %d MiB", taken>>20)
			}
		})
	}
}

func TestWhatIsNotReadIsNamed(t *testing.T) {
	page := pageV1(1, 0, format.Plain, plain(1, "a"))
	sound := built(format.Uncompressed, 1, page)
	wantFailure(t, built(format.LZO, 1, page), require("x"), "row 1: it is compressed with LZO")
	wantFailure(t, built(format.Uncompressed, 1, pageV1(1, 0, 40, plain(1, "a"))), require("x"), "encoding, number 40")
	wantFailure(t, strings.ReplaceAll(sound, "PAR1", "PARE"), require("x"), "encrypted")

	h := pageHeader{Checksum: 1, V1: &dataHeaderV1{}}
	wantFailure(t, built(format.Uncompressed, 1, marshal(&h)), require("x"), "checksum")
	nested := slices.Repeat([]format.SchemaElement{{Name: "a", NumChildren: thrift.New[int32](1)}}, 300)
	wantFailure(t, withFooter(nil, marshal(&footer{Schema: nested})), require("x"), "255 deep")
}
