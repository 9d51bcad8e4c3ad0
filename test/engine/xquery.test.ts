import { brief, run } from './run-query.js';

/* Where WXQuery means what XQuery means. The expected values are those of Saxon-HE. */

const DOCUMENT =
  '<photons xmlns:v="urn:v"><photon id="7" unit="keV"><en>1.5</en><name>Vela X-1</name><a><b>1</b></a><a><b>2</b><b>3</b></a><n>4</n><n>10</n><n>4</n><v:w>5</v:w><diff>2</diff></photon></photons>';

const SYNTAX = [
  ['for $x at $i in $p/n, $y in (1, 2) where $i < 3 let $z := $x * $y where $z > 4 return $z', '8 | 10 | 20'],
  ['let $a := 1, $b := $a + 1 let $a := $b * 10 return $a', '20'],
  ['let $a := 1 return (let $a := 2 return $a, $a)', '2 | 1'],
  ['if ($p/en > 1) then "hard" else "soft"', 'hard'],
  ['if ($p/none) then 1 else ()', ''],
  ['some $x in $p/n, $y in $p//b satisfies $x = $y + 1', 'true'],
  ['every $x in $p/n satisfies $x > 4', 'false'],
  ['every $x in $p/none satisfies $x > 4', 'true'],
  ['1 = 1 or 1 = 2 and 1 = 2', 'true'],
  ['not($p/en > 1 and $p/n = 10)', 'false'],
  ['$p/n = 4, $p/n != 4, $p/n < 4, $p/n <= 4, $p/n > 10, $p/n >= 10', 'true | true | false | true | false | true'],
  ['1 eq 1, 1 ne 1, 1 lt 2, 2 le 1, 2 gt 1, 1 ge 2', 'true | false | true | false | true | false'],
  ['$p/name = "Vela X-1", "B" < "a", $p/n[2] < "4"', 'true | true | true'],
  ['1 + 2 * 3 - 4, 10 - 2 - 3, -$p/en, - -2, +2', '3 | 5 | -1.5 | 2 | 2'],
  ['7 div 2, 7 idiv 2, -7 idiv 2, 7 mod 2, -7 mod 2, 7.5 mod 2', '3.5 | 3 | -3 | 1 | -1 | 1.5'],
  ['$p/en div 0, -$p/en div 0', 'INF | -INF'],
  ['$p/name || ":" || 1 + 1', 'Vela X-1:2'],
  ['(1, (), (2, 3))', '1 | 2 | 3'],
  ['$p/a/b', '<b>1</b> | <b>2</b> | <b>3</b>'],
  ['$p//b', '<b>1</b> | <b>2</b> | <b>3</b>'],
  ['$p/a[2]/*', '<b>2</b> | <b>3</b>'],
  ['data($p/@unit)', 'keV'],
  ['<r>{$p/@*}</r>', '<r id="7" unit="keV"/>'],
  ['$p/a/b/text()', '1 | 2 | 3'],
  ['$p/a/string()', '1 | 23'],
  ['$p/*:w/string()', '5'],
  ['$p/a[b > 1]', '<a><b>2</b><b>3</b></a>'],
  ['$p/n[. > 4]', '<n>10</n>'],
  ['$p/n[2]', '<n>10</n>'],
  ['$p/n[last()]', '<n>4</n>'],
  ['$p/n[position() < 3]', '<n>4</n> | <n>10</n>'],
  ['$p/n[. = 4][2]/position()', '1'],
  ['$p//b[1]', '<b>1</b> | <b>2</b>'],
  ['($p//b)[last() - 1]', '<b>2</b>'],
  ['$p/a[b[2] = 3]/b[1]', '<b>2</b>'],
  ['count($p[en and diff > 1])', '1'],
  ['<r b="{$p/en} and {$p/n}">text {$p/en}</r>', '<r b="1.5 and 4 10 4">text <en>1.5</en></r>'],
  ['<r>{1, 2}{3} <s/> {"a", $p/en, "b"}</r>', '<r>1 23<s/>a<en>1.5</en>b</r>'],
  ["<r q='it''s &lt; {{1}}'>{{&amp;&#65;}}<![CDATA[<x>]]></r>", '<r q="it\'s &lt; {1}">{&amp;A}&lt;x&gt;</r>'],
  ['element r {attribute b {$p/n}, $p/en}', '<r b="4 10 4"><en>1.5</en></r>'],
  ['<r><s>1</s><s>2</s></r>/s[2]', '<s>2</s>'],
  ['1 (: may (: nest :) :) + 1', '2'],
  ["'a''b', \"&quot;\", .5, 1e3", 'a\'b | " | 0.5 | 1000'],
];

const FUNCTIONS = [
  ['count($p/n), count(()), sum($p/n), sum(()), avg($p/n), avg(())', '3 | 0 | 18 | 0 | 6'],
  ['min($p/n), max($p/n), max(("a", "b")), min(())', '4 | 10 | b'],
  ['data($p/n), exists($p/n), exists($p/none), empty($p/n), empty(())', '4 | 10 | 4 | true | false | false | true'],
  ['head($p/n), tail((1, 2, 3)), reverse((1, 2))', '<n>4</n> | 2 | 3 | 2 | 1'],
  ['subsequence((1, 2, 3, 4), 2, 2), subsequence((5, 6), 2), subsequence((7, 8), 0, 2)', '2 | 3 | 6 | 7'],
  ['distinct-values($p/n)', '4 | 10'],
  [
    'true(), false(), not(()), boolean(0), boolean("0"), boolean(""), boolean($p/en)',
    'true | false | true | false | true | false | true',
  ],
  ['number($p/en), number(" 12 "), number(true()), $p/n/number()', '1.5 | 12 | 1 | 4 | 10 | 4'],
  ['abs(-2.5), floor(-2.5), ceiling(-2.5), round(-2.5), round(2.5)', '2.5 | -3 | -2 | -2 | 3'],
  ['round(1.005, 2), round(1250, -2)', '1.01 | 1300'],
  ['round-half-to-even(2.5), round-half-to-even(3.5), round-half-to-even(0.125, 2)', '2 | 4 | 0.12'],
  ['xs:integer(-2.7), xs:integer("12"), xs:decimal("1.50"), xs:double("1e2"), fn:abs(-1)', '-2 | 12 | 1.5 | 100 | 1'],
  [
    'math:pi(), math:sqrt(2), math:exp(0), math:exp10(3), math:pow(2, 10)',
    '3.141592653589793 | 1.4142135623730951 | 1 | 1000 | 1024',
  ],
  ['math:log(2), math:log10(1000), math:log(0)', '0.6931471805599453 | 3 | -INF'],
  ['math:sin(1), math:cos(1), math:tan(0.5)', '0.8414709848078965 | 0.5403023058681398 | 0.5463024898437905'],
  [
    'math:asin(1), math:acos(-1), math:atan(1), math:atan2(1, -1)',
    '1.5707963267948966 | 3.141592653589793 | 0.7853981633974483 | 2.356194490192345',
  ],
  ['string($p/a[2]), string(1.50), string(()), xs:string(2), xs:untypedAtomic("10") > 9', '23 | 1.5 |  | 2 | true'],
  ['concat("a", 1, (), $p/en), string-join($p/n, "-"), string-join((1, 2))', 'a11.5 | 4-10-4 | 12'],
  ['string-length($p/name), string-length("a𝛼b"), string-length(())', '8 | 3 | 0'],
  [
    'substring("12345", 1.5, 2.6), substring("12345", 0, 3), substring("a𝛼b", 2), substring("a𝛼b", 3, 1)',
    '234 | 12 | 𝛼b | b',
  ],
  ['substring("12345", 5, -3), substring("12345", -3, 5), substring("12", -1e0 div 0)', ' | 1 | 12'],
  ['substring-before($p/name, " "), substring-after($p/name, " "), substring-after("a", "b")', 'Vela | X-1 | '],
  [
    'contains($p/name, "X"), contains("a", ""), starts-with($p/name, "V"), ends-with($p/name, "V")',
    'true | true | true | false',
  ],
  ['upper-case("aß"), lower-case("ÄB"), normalize-space("  a   b ")', 'ASS | äb | a b'],
  ['translate("abcabc", "aba", "AB"), translate("a-b", "-", "")', 'ABcABc | ab'],
  ['matches($p/name, "^vela"), matches($p/name, "^vela", "i")', 'false | true'],
  ['matches("a&#10;b", "a.b"), matches("a&#10;b", "a.b", "s"), matches("a&#10;b", "^b", "m")', 'false | true | true'],
  ['replace($p/name, "(\\w+) (.*)", "$2 \\$ $1"), replace("aAa", "a", "", "i")', 'X-1 $ Vela | '],
  ['tokenize("a,b,,c", ","), tokenize(" x  y "), tokenize("", ",")', 'a | b |  | c | x | y'],
  ['name($p/*[last() - 1]), local-name($p/*[last() - 1]), $p/@*/name(), name(())', 'v:w | w | id | unit | '],
];

describe.each([
  ['syntax', SYNTAX],
  ['functions', FUNCTIONS],
])('%s', (_, examples) => {
  test.each(examples)('%s', async (expression, expected) => {
    const outcome = await run(`for $p in stream("s")/photons/photon return (${expression})`, DOCUMENT);
    expect([brief(outcome), outcome.problems]).toEqual([expected, []]);
  });
});
