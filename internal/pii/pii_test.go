package pii

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// scrubbed holds texts in which each value is written «kind value». Keys are in
// two parts, so that no secret scanner takes this file for a leak.
var scrubbed = []string{
	"write to «email ann.o'neil+x@mail.example.co.uk».", "<«email A_B@EXAMPLE.COM»>, '«email jörg@bücher.de»'",
	"邮箱是«email li@example.cn»谢谢", "«email 张三@example.cn»", "/in?to=«email ann%40example.com»&x=1", `"a\n«email bo@example.org»"`,
	"«email 13812341234@example.cn»",
	"From=«phone %2B14155550132»&To=«phone %2B44%2020%207946%200958»", "next=%2Fu%3Fcard%3D«card 4111111111111111»%26ip%3D«ip 192.0.2.1»",
	`Sam\n«phone +447700900123»`, "IP «ip 192.0.2.1».51234 > «ip 192.0.2.9».80: Flags", "«email j%F6rg%40example.com»", "«card 4111.1111.1111.1111»",

	"«phone +44 20 7946 0958»", "«phone +44 (0)20 7946 0958»", "«phone +14155550132»,«phone +1 (415) 555-0132» 24 hours", "«phone (+33) 1 99 00 12 34»",
	"«phone (415) 555-0132» or «phone 415.555.0132 x12»", "«phone 1-800-555-0199» «phone 415-555-0132 ext. 7»", "«phone 020 7946 0958» 10:30",
	"«phone 01 99 00 12 34», «phone 01.99.00.12.34»", "«phone 030/23125123»", "«phone 07700900123»", "«phone 0044 20 7946 0958»",
	"请打«phone 13812341234»联系", "手机«phone +8613812341234»。", "«phone +86 138 1234 1234»/«phone 138-1234-1234»", "«phone 010-12345678»",
	"tel«phone 13812341234»", "电话：«phone 62345678»", `{"homePhone":"«phone 4155550132»"}`, "call me on «phone 9123 4567»", "«phone 555 0132» (fax)",
	"«phone 8 (495) 123-45-67»", "«phone +33\u00a01\u00a099\u00a000\u00a012\u00a034»", "10:00:00 «phone 020 7946 0958»",

	"«card 4111111111111111»", "«card 4111111111111111».0", "«card 4111 1111 1111 1111» 12/29 123", "«card 5555-5555-5555-4444».", "«card 3782 822463 10005»",
	"1,«card 6200000000000005»,2", "卡号«card 2223003122003222»。", "«card 4111 1111 1111 1111» «card 5555 5555 5555 4444»", "/cards/«card 30569309025904»/x",

	"«iban DE89370400440532013000»", "to «iban gb82 west 1234 5698 7654 32» now", "IBAN«iban NO9386011117947»", "«iban FR14 2004 1010 0505 0001 3M02 606»",
	"«ssn 078-05-1120»", "SSN: «ssn 078051120»", "is «ssn 219 09 9999».", "身份证«cn_id 11010519491231002X»号", "«cn_id 11010519491231002x»",

	"«ip 192.0.2.1»:8080", "«ip 10.0.0.1»-«ip 10.0.0.9», «ip 10.0.0.0»/8.", "«ip ::ffff:192.0.2.1»", "[«ip 2001:db8::1»]:443", "«ip fe80::1%eth0» up",
	"ip:«ip 2001:0db8:85a3:0000:0000:8a2e:0370:7334»:443", "«ip 2001:db8::»/32", "from «ip ::1»: refused", "http://«ip 192.0.2.1»/", "«ip 64:ff9b::192.0.2.33»:80",
	"«mac 00:1A:2b:3c:4d:5e»", "mac:«mac 3c-22-fb-01-02-03».", "«mac 001a.2b3c.4d5e»",

	"«secret ey" + "JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln-_x».", "«secret AK" + "IAIOSFODNN7EXAMPLE»", "«secret gh" + "p_0123456789abcdefghijABCDEFGHIJ012345»",
	"«secret xo" + "xb-1234-5678-abcdEFGH»", "«secret sk_" + "live_0123456789abcdefABCDEF»", "«secret nf_abcdefghijklmnopqrstuvwxyz»",
	"Authorization: Bearer «secret abc.123-x»", "Authorization: Basic «secret YW5uOnB3»", "a «secret -----BEGIN RSA PRIV" + "ATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----» b",
	"«secret -----BEGIN PRIV" + "ATE KEY-----\nMIIB»", "?password=«secret a&b!»&user=x", `{"db_password": "«secret two \" words»","a":1}`, "密码：«secret hunter2»，好",
	"redis://:«secret p@ss»@cache.example.com:6379/0", "postgres://app:«secret hunter2»@db.example.com/x", "password=«secret x:4111 1111 1111 1111» ok",
}

var clean = []string{
	"2024-03-01", "01.02.2024 10:30", "01-02-2024 1030", "03/01/2024 09:15:00.123456789", "2024-03-01T10:00:00+10:00", "20240301123456", "24-03-01-10-30-00",
	"called on 2024-03-01", "call at 10.30.15", "1999-2004", "1748503543012", "1748503543", "1748503543012345", "phone 1748503543012",
	"$1,234,567.89", "12 345 678,90", "1 234 567.89", "+12345678.90", "+51.5074123", "0.4111111111111111", "4111111111111111.25", "1e+123456789012",
	"v1.2.3.4", "version 1.2.3.4", "Chrome/120.0.0.0", "1.2.3.4.5", "total 1.250.000.000.000", "10.0.19041.1", "256.1.1.1", "pkg@v1.2.3", "go@1.26.8", "logo@2x.png", "@ann", "a@b",
	"41111111-1111-1111-8111-501800000009", "da39a3ee5e6b4b0d3255bfef95601890afd80709", "a4111111111111111f",
	"main.go:123:45", "localhost:8750", "http://example.com:8080?x=a@b", "12:34:56", "std::vector abc::def x[1::2]", "de:ad:be:ef:00:11:22:33:44:55:66:77:88:99:aa:bb",
	"4111111111111112", "9111111111111110", "DE89370400440532013001", "000-12-3456", "666-12-3456", "INV-123-45-6789", "order 415-555-0132",
	"110105194912310021", "ISBN 0-306-40615-2", "02134-1234", "10 05 12 33 44 55", "call took 12345678 ns", "(2019) 123-1456",
	"nf_conntrack_tcp_timeout_established", "a bearer token", "bad token: expired", `password=""`, `"password": null, "a": 1`, "-----BEGIN CERTIFICATE-----",
}

var marked = regexp.MustCompile(`(?s)«(\w+) (.*?)»`)

func TestEachValueIsReplacedWhole(t *testing.T) {
	for _, c := range append(scrubbed, clean...) {
		text, want := marked.ReplaceAllString(c, "$2"), marked.ReplaceAllString(c, "[$1]")
		if got := (*Finder)(nil).Scrub([]byte("> "), []byte(text)); string(got) != "> "+want {
			t.Errorf("%s\n got %s\nwant > %s", text, got, want)
		}
	}
}

func TestARuleAddsAKindAndAnOverlapLeavesNothing(t *testing.T) {
	f := NewFinder([]Rule{{"staff", regexp.MustCompile(`E\d{4}( \w+)?`)}, {"nothing", regexp.MustCompile(`\^*`)}})
	if got := string(f.Scrub(nil, []byte("E1234, E1234 ann@example.com, 192.0.2.1"))); got != "[staff], [staff], [ip]" {
		t.Error(got)
	}
}

func TestTextWithNothingInItAllocatesNothing(t *testing.T) {
	text := []byte(strings.Join(clean, " | ") + prose + logLine)
	if n := testing.AllocsPerRun(10, func() { (*Finder)(nil).Find(text) }); n > 0 {
		t.Errorf("%v allocations, and the spans %v", n, (*Finder)(nil).Find(text))
	}
}

// hostile is what would make a careless search start again at every byte.
var hostile = []string{
	"1", "1 ", "1.", "1-", "(1)", "0123 ", "a:", "1:", "ab:", "aa-", "::", "a@", "@a.", "a%40", "a.", "eyJ-", "sk-", "nf_", "AIza-", "bearer ", "://", "://a:",
	"://1?", "token: ", "password=", "password=&a", "password='", "pwd=null ", "authorization:basic ", "-----BEGIN ", "-----BEGIN PRIVATE KEY", "DE89 ", "：", "é", " ", "a@b.cc ",
}

// A quadratic search of these would not end before the test's deadline.
func TestHostileTextEnds(t *testing.T) {
	for _, unit := range hostile {
		checkSpans(t, []byte(strings.Repeat(unit, 1<<20/len(unit))))
	}
}

func checkSpans(t *testing.T, text []byte) {
	done, valid := 0, utf8.Valid(text)
	for _, s := range (*Finder)(nil).Find(text) {
		if s.Start < done || s.End <= s.Start || s.End > len(text) {
			t.Fatalf("%v comes after %d, in %d bytes", s, done, len(text))
		}
		if done = s.End; valid && !utf8.Valid(text[s.Start:s.End]) {
			t.Fatalf("%v splits a character", s)
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, c := range append(scrubbed, clean...) {
		f.Add([]byte(marked.ReplaceAllString(c, "$2")))
	}
	f.Fuzz(checkSpans)
}

const (
	prose   = "The parcel came two days late, and the box was open. I would like a refund, or a new one by Friday. 包裹晚了两天。"
	logLine = `time=2026-03-02T09:15:04.123Z level=INFO msg="window closed" dataset=shop rows=1532 took=12.5ms at=engine/close.go:142 `
)

func BenchmarkFind(b *testing.B) {
	run := func(name, unit string, size int) {
		text := []byte(strings.Repeat(unit, size/len(unit)))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				(*Finder)(nil).Find(text)
			}
		})
	}
	run("prose", prose, 4096)
	run("log", logLine, 4096)
	run("personal", "Ann (ann@example.com, +44 20 7946 0958) paid with 4111 1111 1111 1111 from 192.0.2.1. ", 4096)
	for _, unit := range hostile {
		run("hostile "+unit, unit, 1<<20)
	}
}
