package calls

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"chevron/types"
)

// domain is a kind of argument: a type and the values to try, each as the text that casts to it.
type domain struct {
	name string
	t    types.Type
	// hints, if there are any, keep the domain to the functions whose usage has one of these words.
	hints []string
	// parameter is the word by which usages name the argument that the domain is meant for, if that is not its name.
	parameter         string
	ordinary, extreme []string
	// random, if set, makes further ordinary values.
	random func(*rand.Rand) string
}

func (d *domain) suits(usage string) bool {
	isInUsage := func(hint string) bool { return strings.Contains(usage, hint) }
	return d.hints == nil || slices.ContainsFunc(d.hints, isInUsage)
}

func (d *domain) drawOrdinary(r *rand.Rand) string {
	if d.random != nil && r.IntN(2) == 0 {
		return d.random(r)
	}
	return pick(r, d.ordinary)
}

func pick[T any](r *rand.Rand, among []T) T { return among[r.IntN(len(among))] }

// values splits a list at each ¦, which no value has.
func values(list string) []string { return strings.Split(list, "¦") }

func exact(name string, t types.Type) *domain {
	spell := func(digits types.Int128) string { return string(types.AppendDecimal(nil, digits, int(t.Scale))) }
	d := &domain{name: name, t: t}
	lo, hi := t.Range()
	one := types.Int128Of(1)
	for _, x := range []types.Int128{lo, lo.Add(one), hi, hi.Sub(one), hi.ShiftRight(1), types.Int128Of(1<<53 + 1)} {
		if x.Within(lo, hi) {
			d.extreme = append(d.extreme, spell(x))
		}
	}
	for _, x := range []int64{0, 1, -1, 2, 3, -3, 5, 10, 15, -25, 50, 100, 250, 4555} {
		if digits := types.Int128Of(x); digits.Within(lo, hi) {
			d.ordinary = append(d.ordinary, spell(digits))
		}
	}
	d.random = func(r *rand.Rand) string {
		digits := types.Int128{Lo: r.Uint64(), Hi: int64(r.Uint64())}.ShiftRight(r.UintN(128))
		_, digits = digits.QuoRem(hi)
		if t.IsUnsigned() {
			digits = digits.Abs()
		}
		return spell(digits)
	}
	return d
}

func floating(name string, t types.Type, extreme string) *domain {
	return &domain{
		name: name, t: t, ordinary: values("0¦1¦-1¦0.5¦-0.5¦1.5¦2.5¦-2.5¦0.1¦45.55¦2.675¦100¦3"),
		extreme: values("nan¦inf¦-inf¦-0.0¦9223372036854775808¦-2147483648.5¦0.49999999999999994¦" + extreme),
		random: func(r *rand.Rand) string {
			return strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(9)-3), 'f', r.IntN(12)-1, 64)
		},
	}
}

func moments(name string, t types.Type, layout, extreme string) *domain {
	d := &domain{name: name, t: t, extreme: values(extreme), random: func(r *rand.Rand) string {
		const century = 100 * 365 * types.SecondsPerDay
		return time.Unix(r.Int64N(century)-century/3, r.Int64N(1e9)).UTC().Format(layout)
	}}
	for _, text := range values("1970-01-01 00:00:00¦1969-12-31 23:59:59.5¦2000-02-29 12:00:00¦2021-01-03 01:02:03¦" +
		"2024-01-31 23:59:59.999999¦2024-03-10 02:30:00¦2024-11-03 05:30:00¦2024-12-30 00:00:00.0005") {
		at, _ := time.Parse(time.DateTime, text)
		d.ordinary = append(d.ordinary, at.Format(layout))
	}
	return d
}

func listed(name string, t types.Type, hints, ordinary string) *domain {
	d := &domain{name: name, t: t, ordinary: values(ordinary)}
	if hints != "" {
		d.hints = values(hints)
	}
	return d
}

func (d *domain) meantFor(parameter string) *domain {
	d.parameter = parameter
	return d
}

func (d *domain) withExtremes(extreme string) *domain {
	d.extreme = values(extreme)
	return d
}

func randomInterval(r *rand.Rand) string {
	names := values("year¦decade¦quarter¦month¦week¦day¦hour¦minute¦second¦ms")
	return fmt.Sprintf("%.*f %s %d %s", r.IntN(4), r.NormFloat64()*5, pick(r, names), r.IntN(90)-20, pick(r, names))
}

const (
	units       = "millennium¦century¦decade¦year¦quarter¦month¦week¦day¦hour¦minute¦second¦millisecond¦microsecond"
	micros      = time.DateTime + ".999999"
	farMoments  = "infinity¦-infinity¦0001-01-01¦0001-12-31 (BC)¦1582-10-10¦9999-12-31 23:59:59¦12345-06-07 08:09:10"
	lastMoments = farMoments + "¦294246-12-31 23:59:59¦290308-01-01 (BC)"
)

var (
	smallInteger = listed("small", types.Integer, "", "0¦1¦1¦2¦2¦3¦4¦5¦7¦12¦16¦30¦-1¦-2¦-5")
	point        = types.Struct(types.Field{Name: "a", Type: types.Integer}, types.Field{Name: "b",
		Type: types.Varchar})
	entry = types.Struct(types.Field{Name: "k", Type: types.Varchar}, types.Field{Name: "v", Type: types.Double})
)

var domains = []*domain{
	smallInteger,
	listed("boolean", types.Boolean, "", "true¦false"),
	exact("tinyint", types.TinyInt), exact("smallint", types.SmallInt), exact("integer", types.Integer),
	exact("bigint", types.BigInt), exact("hugeint", types.HugeInt),
	exact("utinyint", types.UTinyInt), exact("usmallint", types.USmallInt), exact("uinteger", types.UInteger),
	exact("ubigint", types.UBigInt),
	exact("decimal4", types.Decimal(4, 1)), exact("decimal9", types.Decimal(9, 4)), exact("decimal18",
		types.Decimal(18, 17)),
	exact("money", types.Decimal(15, 2)), exact("decimal30", types.Decimal(30, 10)),
	exact("whole38", types.Decimal(38, 0)), exact("fraction38", types.Decimal(38, 38)),
	floating("float", types.Real, "3.4028235e38¦-3.4028235e38¦1e-45¦16777216"),
	floating("double", types.Double, "1.7976931348623157e308¦-1e308¦5e-324¦1e38¦9007199254740994¦1e22"),
	listed("text", types.Varchar, "", "a¦b¦ab¦abc¦A¦hello world¦Hello¦a,b,,c¦,¦ ¦  pad ¦aaa¦banana¦x/y.z¦12¦ff").
		withExtremes("¦é¦e\u0301¦ÀßİǅΣς¦世界¦👩‍👩‍👧🇩🇰¦it's \"q\"¦a\\b¦a\nb\tc¦%41%zz%ff¦NULL¦[a, b]¦" +
			"\u00a0x\u2003¦/a//b/../c.tar.gz¦the quick brown fox jumps over the lazy dog"),
	listed("blob", types.Blob, "", `a¦abc¦\x00¦\xC3\xA9`).
		withExtremes(`¦\xFF\xFE¦\xC3¦\xED\xA0\x80¦0123456789abcdef¦\x27\x5C`),
	listed("uuid", types.UUID, "", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11¦0190a6e4-7b3c-7def-8123-456789abcdef").
		withExtremes("00000000-0000-0000-0000-000000000000¦ffffffff-ffff-ffff-ffff-ffffffffffff"),
	listed("json", types.JSON, "", `{"a":1,"b":[1,2,{"c":null}]}¦{"a":{"b":"x"},"c":2.5}¦[1,2,3]¦[[1],[]]¦"abc"¦12¦`+
		`true¦null`).
		withExtremes(`{}¦[]¦ { "a" : null } ¦-0.0¦1e2¦2.5¦18446744073709551615¦-9223372036854775809¦"2024-02-29"¦` +
			`"\u00e9\n\ud83d\ude00"¦{"a":1,"a":2}¦["1",null,true]¦{"":0,"a.b":1}`),
	moments("date", types.Date, time.DateOnly, lastMoments+"¦5881580-07-10¦5877642-06-25 (BC)"),
	moments("time", types.Time, time.TimeOnly+".999999", "24:00:00"),
	moments("timestamp", types.Timestamp, micros, lastMoments),
	moments("seconds", types.TimestampS, time.DateTime, farMoments),
	moments("millis", types.TimestampMS, time.DateTime+".999", farMoments),
	moments("nanos", types.TimestampNS, time.DateTime+".999999999",
		"infinity¦-infinity¦1677-09-23¦2262-04-11 23:47:16"),
	moments("instant", types.TimestampTZ, micros+"-07", farMoments),
	{
		name: "interval", t: types.Duration, random: randomInterval,
		ordinary: values("0 s¦1 day¦-1 day¦1 month¦30 days¦36 hours¦1 year 2 months 3 days 04:05:06.789¦15 min¦1 week"),
		extreme: values("1 us¦1 month -30 days¦2147483647 months¦-2147483647 days¦9223372036854775807 us¦" +
			"-2562047788 h"),
	},
	listed("integers", types.List(types.Integer), "", "[1, 2, 3]¦[3, 1, 2]¦[2, 2, 5]¦[1]¦[4, 1, 4, 9, 7]").
		withExtremes("[]¦[NULL]¦[1, NULL, 1]¦[0, -1]¦[2147483647, 2147483647, -2147483648]"),
	listed("doubles", types.List(types.Double), "", "[1, 0, 0]¦[0.5, -2, 3.25]¦[0.1, 0.2, 0.7]").
		withExtremes("[]¦[0, 0, 0]¦[nan, 1, 2]¦[inf, -0.0, 0]¦[1, NULL, 2]¦[2.5]"),
	listed("floats", types.List(types.Real), "", "[1, 0, 0]¦[0.5, -2, 3.25]¦[0.1, 0.2, 0.7]"),
	listed("texts", types.List(types.Varchar), "", "[a, b]¦[b, a, c]¦[x]¦[abc, abc]").
		withExtremes(`[]¦[NULL, a]¦['', ' ', 'NULL']¦['a,b', '[', é]¦[1, 2]`),
	listed("booleans", types.List(types.Boolean), "", "[true, false, true]¦[false]¦[true, true]").
		withExtremes("[]¦[NULL]"),
	listed("lists", types.List(types.List(types.Integer)), "", "[[1, 2], [3]]¦[[1]]").
		withExtremes("[]¦[[], NULL, [NULL]]"),
	listed("entries", types.List(entry), "", "[{k: a, v: 1}, {k: b, v: 2.5}]¦[{k: c, v: NULL}]").
		withExtremes("[]¦[NULL]¦[{k: NULL, v: 1}]¦[{k: a, v: 1}, {k: a, v: 2}]"),
	listed("struct", point, "", "{a: 1, b: x}¦{a: 2, b: abc}¦{a: 1, b: y}").
		withExtremes("{a: NULL, b: NULL}¦{a: 0, b: ''}"),
	listed("pair", entry, "struct", "{k: a, v: 1}¦{k: NULL, v: -0.5}"),
	listed("row", types.Struct(types.Field{Type: types.Integer}, types.Field{Type: types.Integer}), "row",
		"(1, 2)¦(3, NULL)"),
	listed("map", types.Map(types.Varchar, types.Integer), "", "{a=1, b=2}¦{abc=3}¦{b=5, a=1}").
		withExtremes("{}¦{a=NULL}¦{1=1, 01=2}"),
	listed("triple", types.Array(types.Real, 3), "list_¦array_", "[1, 0, 0]¦[0.5, -2, 3.25]¦[0.1, 0.2, 0.7]"),
	listed("enum", types.Enum([]string{"low", "mid", "high"}), "enum_", "low¦mid¦high"),
	// DuckDB calls the other integers of a document unsigned.
	listed("variant", types.Variant, "variant_",
		`{"a":-1,"b":[2.5,"x",null]}¦{"ab":{"c":true}}¦[[-1],[]]¦"a"¦null`),
	listed("numbered", types.Map(types.Integer, types.Varchar), "map", "{1=a, 2=b}¦{3=NULL}"),

	listed("numeral", types.Varchar, castUsage, "0¦-1¦+7¦ 12 ¦1.5¦2.5¦-0.5¦.5¦5.¦1e3¦1E-2¦1_000¦0x1F¦0b101¦true¦f¦007").
		withExtremes("128¦-129¦9223372036854775808¦1e38¦1e39¦1e400¦0.49649365599282835¦nan¦-inf¦Infinity¦1e¦--1¦1 2¦" +
			"999.95¦-0¦0.000000000000000000000000000000000000005¦170141183460469231731687303715884105727¦1.5e1¦15e-1"),
	listed("moment", types.Varchar, castUsage+"¦strptime", "2024-02-29¦2024-2-9¦2024/02/29¦2024-02-29 13:14:15¦"+
		"2024-02-29T13:14:15.123456789Z¦2024-02-29 13:14:15+05:30¦13:14¦13:14:15.9999999¦"+
		"2024-02-29 01:02:03 Asia/Tokyo").
		withExtremes("2023-02-29¦epoch¦-infinity¦0000-01-01¦-0001-01-01¦2024-02-29 24:00:00¦24:00:01¦12:60:00¦" +
			"99-01-01¦" +
			"1969-12-31 23:59:59.9995¦2024-02-29 23:30:00-08¦13:14:15+02¦20240229¦2024-02-29 13"),
	{
		name: "span", t: types.Varchar, hints: []string{castUsage}, random: randomInterval,
		ordinary: values("0.05 year¦1 day ago¦-01:02:03¦1.5¦2 mons 1:30¦@ 3 h"),
		extreme:  values("0.1234567891234 day¦1.5 us¦100:00:00¦1 fortnight¦2147483648 days¦1day2hours¦-0.5 month"),
	},
	listed("fraction", types.Decimal(3, 2), "fraction¦cutoff", "0¦0.1¦0.25¦0.5¦0.55¦0.9¦1"),
	listed("fractions", types.List(types.Double), "fraction", "[0.25, 0.75]¦[0]¦[1, 0, 0.5]").
		meantFor("fraction"),
	listed("unit", types.Varchar, "(unit,", units),
	listed("part", types.Varchar, "(part,", units+"¦dow¦isodow¦doy¦isoyear¦yearweek¦era¦epoch¦julian¦timezone"),
	listed("width", types.Duration, "(width,", "1 day¦15 min¦1 week¦3 months¦1 year¦36 hours¦7 us"),
	listed("zone", types.Varchar, "zone", "UTC¦America/New_York¦Asia/Kolkata¦Australia/Lord_Howe¦Etc/GMT+3"),
	listed("layout", types.Varchar, "strftime¦strptime", "%Y-%m-%d¦%Y-%m-%d %H:%M:%S¦%Y/%m/%d¦%H:%M¦%a %A %b %B %j¦"+
		"%y %-d %-m %-H %I %p¦%U %W %V %G %u %w¦%f %g %n¦%c¦%x %X %%¦%Y-%m-%d %H:%M:%S%z¦%Z").
		meantFor("format"),
	listed("printf", types.Varchar, "printf", "%s¦%d¦%5d|¦%-5s|¦%05d¦%x¦%o¦%,d¦%f¦%.2f¦%e¦%g¦%+d¦%c¦%.1s¦%s %s¦%%").
		meantFor("format"),
	listed("braces", types.Varchar, "format(",
		"{}¦{} {}¦{1}{0}¦{:>8}¦{:*^7}¦{:.2f}¦{:,}¦{:x}¦{:b}¦{:+}¦{:e}¦{:.1}¦{{}}").
		meantFor("format"),
	listed("wildcard", types.Varchar, "LIKE¦GLOB¦like", `%¦a%¦%a¦%an%¦_¦a_c¦%a%a%¦H%¦é¦*¦a*¦?¦[a-c]*¦[!a]¦a\%`).
		meantFor("pattern"),
	listed("escape", types.Varchar, "escape)", `\¦!¦`),
	listed("regexp", types.Varchar, "pattern", `a¦.¦.*¦^a¦a$¦(a)(b)?¦[a-c]+¦\w+¦\s¦(an)+¦a|b¦(?i)h¦a*?¦\b¦\pL¦`).
		meantFor("pattern"),
	listed("options", types.Varchar, "options", "i¦g¦s¦l¦c¦gi¦"),
	listed("replacement", types.Varchar, "replacement", `x¦\0\0¦<\1>¦\\¦`),
	listed("path", types.Varchar, "json", `$¦$.a¦$.b[0]¦$.b[#-1]¦$.a.b¦$[1]¦$.*¦$[*]¦$..c¦/a¦/b/2/c¦a¦$."a.b"¦$.z`),
	listed("structure", types.Varchar, "structure",
		`{"a":"INTEGER"}¦["DOUBLE"]¦"VARCHAR"¦{"a":"VARCHAR","b":["JSON"]}`),
	listed("separator", types.Varchar, "path [", "both_slash¦forward_slash¦backslash¦system"),
	listed("direction", types.Varchar, "ASC¦direction", "ASC¦DESC").
		meantFor("ASC"),
	listed("nulls", types.Varchar, "NULLS¦nulls]", "NULLS FIRST¦NULLS LAST").
		meantFor("NULLS"),
	listed("aggregate", types.Varchar, "list, name", "sum¦min¦max¦count¦avg¦first¦list¦median").
		meantFor("name"),
	listed("field", types.Varchar, "struct.name", "a¦B¦k").
		meantFor("name"),
	listed("digits", types.Varchar, "unhex¦unbin¦from_base64", "01¦1010¦0110000101100010¦YQ==¦YWJj¦f¦1").
		meantFor("text"),
	listed("size", types.Varchar, "formatted", "1.5 GiB¦20 kB¦0 B¦3MB¦1e3 bytes").
		meantFor("text"),
	listed("recovery", types.Varchar, "'strict'", "strict¦replace¦ignore").
		meantFor("strict"),
}
