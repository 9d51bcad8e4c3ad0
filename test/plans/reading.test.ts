import { Structure } from '#batch';
import { InputError } from '#formats';
import { QueryRunner, unseenPathWarnings } from '#operators';
import { QueryError, scansOf, usesOf } from '#plan';
import { compileSteps, readPlan, UNWRITABLE, writePlan } from '#planxml';
import { asXml, read } from '../engine/run-query.js';
import { host, library } from './kit.js';
import { forward, hop, inputs, NAMESPACES, operator, outputs, parameters, plan, query } from './plan-xml.js';

const blueprintOf = (text: string, values = {}) => readPlan(text, new Map(Object.entries(values))).blueprint;
const compile = (text: string, values = {}) => compileSteps(blueprintOf(text, values).steps, library);
const kit = (name: string, body: string) => operator('external', 'o', 's', `codebase="kit" name="${name}"`, body);

/** As "LINE: reason". */
function faultIn(text: string) {
  try {
    compile(text);
  } catch (error) {
    if (error instanceof InputError) return `${error.place.line}: ${error.reason}`;
    if (error instanceof QueryError) return `${error.place.line}: ${error.message}`;
    throw error;
  }
  return 'accepted';
}

/** Runs a chain of operators on XML items, and gives what the last one makes. */
async function run(text: string, items: string) {
  let batches = await read(`<items>${items}</items>`);
  const queries = compile(text);
  const problems: unknown[] = [];
  for (const own of queries) {
    const runner: QueryRunner = new QueryRunner(JSON.parse(JSON.stringify(own)), undefined, host);
    const results: typeof batches = [];
    for (const batch of batches) results.push(await runner.push(batch));
    batches = [...results, await runner.end()];
    problems.push(...runner.problems.list());
  }
  return { results: asXml(queries[queries.length - 1], batches), problems };
}

const GOOD = `<plan id="top" atPeer="@Peer2-GSH@" ${NAMESPACES}>
  <add>
    <streamoperator id="show" xsi:type="builtInStreamoperatorType" name="display">
      <dependencies><streamreference id="thin"/></dependencies>
    </streamoperator>
    <streamoperator id="thin" xsi:type="hopStreamoperatorType">
      <dependencies><streamreference id="middle"/></dependencies>
      <blocktag>i</blocktag>
      <step>2</step>
    </streamoperator>
  </add>
  <plan id="middle" atPeer="1">
    <add>
      <streamoperator id="scaled" xsi:type="externalStreamoperatorType" codebase="kit" name="org.example.Scale">
        <dependencies><stream id="low"/></dependencies>
        <authorizedby>CN=Nobody</authorizedby>
        <inputstreamdata id="low">
          <dtd><![CDATA[<!ELEMENT items (i)*> <!ELEMENT i (flux)>
            <!ELEMENT flux (#PCDATA)>]]></dtd>
          <variable name="x" select="./flux" type="Double"/>
        </inputstreamdata>
        <outputstreamdata><dtd/>
          <variable name="y" select="./more/y" position="FIRST"/>
        </outputstreamdata>
        <parameter><key>by</key><value>3</value></parameter>
      </streamoperator>
    </add>
    <plan id="low" atPeer="0">
      <add>
        <streamoperator id="bright" xsi:type="queryStreamoperatorType">
          <dependencies><stream id="s"/></dependencies>
          <source><![CDATA[for $i in stream("s")
            where $i/flux > 1 return $i]]></source>
        </streamoperator>
      </add>
    </plan>
  </plan>
</plan>
`;
const FLUXES = [1, 2, 3, 4].map((flux) => `<i><flux>${flux}</flux></i>`).join('');
const GOOD_RESULTS = ['<i><more><y>6</y></more><flux>2</flux></i>', '<i><more><y>12</y></more><flux>4</flux></i>'];

describe('the structure', () => {
  test('sub-plans come first, each operator follows what it reads, and the top one writes the stream of its plan', () => {
    const { id, steps, outputs: ends } = blueprintOf(GOOD);
    expect([id, ends]).toEqual(['top', ['top']]);
    expect(steps.map((step) => [step.id, step.peer, step.dependencies[0].stream, step.output])).toEqual([
      ['bright', '0', 's', 'low'],
      ['scaled', '1', 'low', 'middle'],
      ['thin', '2', 'middle', 'top.thin'],
      ['show', '2', 'top.thin', 'top'],
    ]);
  });

  test('a plan with several top operators has a stream for each, and no other plan can read it by its id', () => {
    const forked = plan('p', 0, [forward('a', 's'), forward('b', 's')]);
    expect(blueprintOf(forked).outputs).toEqual(['p.a', 'p.b']);
    expect(faultIn(plan('q', 0, forward('c', '#p'), forked))).toMatch(/^4: the plan "p" must end in one operator/);
    expect(blueprintOf(plan('q', 0, forward('c', 'p.b'), forked)).steps[2].dependencies[0].stream).toBe('p.b');
  });

  test('a query can name the stream that a dependency comes from, unless two come from it', () => {
    const text = 'for $i in stream("s") return $i';
    const a = forward('a', 's');
    const b = forward('b', 's');
    expect(scansOf(compile(plan('p', 0, [a, query('q', '#a', text)]))[1].plan)).toMatchObject([{ stream: 'p.a' }]);
    expect(faultIn(plan('p', 0, [a, b, query('q', '#a #b', text)]))).toMatch(/^8: Both "a" and "b" come from "s"/);
  });

  test("a query's outer element is kept by the operators that pass its results on", () => {
    const made = query('q', 's', '<found kind="a">{for $i in stream("s") return $i}</found>');
    const [first, , last] = compile(plan('p', 0, [made, hop('h', '#q', 'i', 2), forward('f', '#h')]));
    expect([first.root.name, last.root]).toEqual(['found', first.root]);
  });

  test.each([
    [[], 'kit@2.0.0'],
    [['kit@1.0.0'], 'kit@1.0.0'],
    [['kit@1.0.0', 'kit@2.0.0'], 'kit@2.0.0'],
  ])('with the codebases %j, ext: means %s', (codebases, plugin) => {
    const functions = codebases.map((codebase) => `<userdefinedfunction name="odd" codebase="${codebase}"/>`);
    const text = plan('p', 0, query('q', 's', 'for $i in stream("s") return ext:odd($i/x)', functions.join('')));
    expect(usesOf(compile(text)[0])).toMatchObject([{ plugin }]);
  });
});

describe('a fault is named with its line', () => {
  const after = (more: string) => `$&${more}`;
  const PARAMETER = '</parameter>';
  const SOURCE = '</source>';
  const OUTPUT = 'position="FIRST"/>';

  test.each<[string | RegExp, string, RegExp]>([
    ['</add>', '', /^38: the XML is malformed/],
    [/^.*$/s, '', /^1: the XML is malformed/],
    [/(?<=<\/?)plan/g, 'scenario', /^1: a plan starts with <plan>, not <scenario>/],
    [' atPeer="1"', '', /^12: <plan> needs the attribute "atPeer"/],
    [' atPeer="1"', '\n\natpeer="1"', /^12: .*no attribute "atpeer"\. Did you mean "atPeer"/],
    [' id="middle" atPeer="1"', '\nid="middle" atPeer="http://grid/1"', /^12: atPeer has up to 128 letters/],
    [/<add>.*?<\/add>/s, '', /^1: a plan must add or delete an operator/],
    ['</add>', after('<add/>'), /^11: <plan> has one <add> at most/],
    ['<step>2', '<stepp/><step>2', /^9: .*can't hold <stepp>\. Did you mean "step"/],
    ['atPeer="1"', 'atPeer="@WHERE@"', /^12: the placeholder @WHERE@ has no value.*--set WHERE=VALUE/],
    ['<value>3', '<value>@BY@', /^25: the placeholder @BY@ has no value/],

    ['reference id="middle"', 'reference id="midle"', /^7: "midle" is no operator or sub-plan.*Did you mean "middle"/],
    ['reference id="middle"', 'reference id="low"', /^7: "low" is no operator or sub-plan/],
    ['reference id="middle"', 'reference id="show"', /^3: the operator "show" depends on itself/],
    ['reference id="middle"', 'reference id="thin"', /^6: the operator "thin" depends on itself/],
    ['<stream id="s"/>', '<stream id="top"/>', /^31: "top" is written by .* one that is installed after it/],
    ['<stream id="s"/>', '<stream id="low"/>', /^31: "low" is written by this operator/],
    ['<stream id="s"/>', '', /^30: an operator needs a <stream> or <streamreference>/],
    ['<stream id="s"/>', after('\n<stream id="s"/>'), /^32: the operator depends on "s" twice/],
    ['<stream id="s"/>', after('\n<stream id="t"/>'), /^32: the query doesn't read "t"/],
    ['<streamreference id="thin"/>', after('<stream id="t"/>'), /^3: this operator reads one stream/],
    ['<stream id="low"/>', after('<stream id="t"/>'), /^14: "org.example.Scale" reads 1 stream, not 2/],
    ['stream("s")', 'stream("t")', /^32: "t" is not one of the operator's dependencies/],

    ['id="bright"', 'id="thin"', /^6: id="thin" occurs twice/],
    ['<plan id="low"', '<plan id="top"', /^28: id="top" occurs twice/],
    ['id="show"', 'id="middle"', /^3: "middle" is the id of a sub-plan too/],
    ['</add>', after('<delete><streamoperator id="bright"/></delete>'), /^11: id="bright" occurs twice/],
    ['id="show"', 'id="../show"', /^3: id has up to 128 letters/],
    [/"middle"/g, '"top.thin"', /^6: the operator's stream can't be called "top.thin"/],
    [/"thin"/g, `"${'t'.repeat(128)}"`, /^6: the operator's stream can't be called/],

    ['"hopStream', '"hoppStream', /^6: there is no operator type .*Did you mean "hopStreamoperatorType"/],
    ['"hopStreamoperatorType"', '"constructor"', /^6: there is no operator type "constructor"/],
    [' xsi:type="hopStreamoperatorType"', '', /^6: .*needs the attribute "xsi:type"/],
    ['"display"', '"dsplay"', /^3: there is no built-in operator "dsplay"\. Did you mean "display"/],
    ['<step>2', '<step>0', /^9: a hop's step must be a whole number above 0/],
    ['<step>2', '<step>2.5', /^9: a hop's step must be/],
    ['<step>2', '<step>2<b/>0', /^9: <step> holds text alone/],
    ['<blocktag>i', '<blocktag>items/i', /^8: <blocktag> holds the name of the items/],
    ['return $i', 'retrun $i', /^33: /],
    [/<source>(.*)return/s, '<source\n>$1retrun', /^34: /],
    [SOURCE, '<b/></source>', /^33: <source> holds text alone.*CDATA/],
    [SOURCE, after('<userdefinedfunction name="od" codebase="kit"/>'), /^33: .*has no "od"\. Did you mean "odd"/],

    ['"kit"', '"kit@3.0.0"', /^14: There is no plugin "kit@3.0.0"/],
    ['example.Scale', 'example.Scales', /^14: .*Did you mean "org.example.Scale"/],
    ['org.example.Scale', 'mean', /^14: "mean" is an aggregate/],
    ['codebase="kit"', after(' dependencyToEnrich="s"'), /^14: "s" is none of the operator's dependencies/],
    ['data id="low"', 'data id="s"', /^17: "s" is none of the operator's dependencies/],
    ['</inputstreamdata>', after('<inputstreamdata id="low"/>'), /^21: "low" has its <inputstreamdata> already/],

    ['name="x"', 'name="X"', /^20: the operator has no input "X"/],
    ['name="x"', 'name="x[0]"', /^20: "x" is no list/],
    ['name="x"', 'name="x[10000]"', /^20: a list can have at most 10000 members/],
    ['"Double"/>', after('\n<variable name="x" select="./flux"/>'), /^21: "x" must be given once\./],
    ['"Double"/>', '"Double">5</variable>', /^20: <variable> holds no text/],
    ['"Double"', '"Duble"', /^20: there is no type "Duble"\. Did you mean "Double"/],
    ['"Double"', '"String"', /^20: "x" is declared as number, not as String/],
    ['./flux', './flux[', /^20: select="\.\/flux\[": /],
    ['./flux', "stream('s')", /^20: select=.*a path inside an item/],
    ['name="y"', 'name="z"', /^23: the operator has no output "z"/],
    ['"FIRST"', '"MIDDLE"', /^23: position must be FIRST or LAST/],
    ['./more/y', './more[1]/y', /^23: an output goes to a path of names/],
    [OUTPUT, after('\n<variable name="y" select="./more"/>'), /^24: another output goes to "more" or into it/],

    ['<key>by', '<key>bye', /^25: the operator has no parameter "bye"\. Did you mean "by"/],
    [/<parameter>.*<\/parameter>/, '', /^14: the operator needs the parameter "by"/],
    ['<value>3</value>', '', /^25: <parameter> needs a <value>/],
    ['<value>3', '<value>11', /^25: the parameter "by" must be at most 10, not 11/],
    ['<value>3', '<value>-1', /^25: the parameter "by" must be at least 0, not -1/],
    ['<value>3', '<value>0,5', /^25: the parameter "by" must be a .*not "0,5"/],
    ['<value>3', '<value>', /^25: the parameter "by" must be a .*not ""/],
    ['<value>3', '<value>1e999', /^25: the parameter "by" must be a .*not "1e999"/],
    [PARAMETER, after(`\n${parameters({ by: 4 })}`), /^26: "by" must be given once/],
    [PARAMETER, after(`\n${parameters({ loud: 'yes' })}`), /^26: the parameter "loud" must be .*not "yes"/],
    [PARAMETER, after(`\n${parameters({ cuts: 1.5 })}`), /^26: the parameter "cuts" must be .*not 1.5/],
    [PARAMETER, after(`\n${parameters({ 'cuts[0]': 1, 'cuts[2]': 1 })}`), /^26: .*for each member from \[0\] on/],
    [PARAMETER, after(`\n${parameters({ cuts: 1, 'cuts[1]': 1 })}`), /^26: .*for each member from \[0\] on/],

    ['./flux', './flax', /^20: The stream "low" has no "flax"\. Did you mean "flux"/],
    ['<!ELEMENT flux (#PCDATA)>', '<!ELEMENT flux', /^19: in the DTD of "low", /],
    ['<dtd>', '<dtd filename="items.dtd">', /^18: <dtd> has no attribute "filename"/],
    [SOURCE, after('<input-dtd>&lt;!ELEMENT a (i)*>&lt;!ELEMENT i (n)></input-dtd>'), /^33: .*"s" has no "flux"/],
  ])('%s changed to %j', (from, to, fault) => {
    expect(faultIn(GOOD.replace(from, to))).toMatch(fault);
  });

  test('a list in an attribute, and two outputs in one', () => {
    expect(faultIn(plan('p', 0, kit('mirror', outputs('w ./@w'))))).toMatch(/^4: a list can't go into an attribute/);
    expect(faultIn(plan('p', 0, kit('mirror', outputs('w[0] ./@w', 'n ./@w'))))).toMatch(/^4: another output goes/);
  });

  test('too many operators, too deep a nest, and too large a file', () => {
    const many = (length: number) => Array.from({ length }, (_, i) => forward(`o${i}`, i ? `#o${i - 1}` : 's'));
    expect(faultIn(plan('p', 0, many(100)))).toBe('accepted');
    expect(faultIn(plan('p', 0, many(101)))).toMatch(/^203: a plan can have at most 100 <streamoperator>/);
    expect(faultIn('<plan>\n'.repeat(10_000))).toMatch(/^120: elements nest more than 120 levels/);
    expect(faultIn(GOOD + ' '.repeat(2 ** 25))).toMatch(/^1: the file is larger than the limit of 32 MB/);
  });

  test('an entity, which is never expanded', () => {
    const text = `<!DOCTYPE plan [<!ENTITY by "3">]>${GOOD.replace('<value>3', '<value>&by;')}`;
    expect(faultIn(text)).toMatch(/^25: the XML is malformed: undefined entity/);
  });
});

describe('variables', () => {
  const ITEM = '<i id="7"><x>2</x><at><a>3</a><a>4</a><a>5</a></at></i>';
  const AT = '<at><a>3</a><a>4</a><a>5</a></at>';

  test.each([
    ['', `<i id="7"><x>2</x>${AT}<y>20</y></i>`],
    [outputs('y ./y FIRST'), `<i id="7"><y>20</y><x>2</x>${AT}</i>`],
    [outputs('y ./at/y FIRST'), '<i id="7"><x>2</x><at><y>20</y><a>3</a><a>4</a><a>5</a></at></i>'],
    [outputs('y ./at/y LAST'), '<i id="7"><x>2</x><at><a>3</a><a>4</a><a>5</a><y>20</y></at></i>'],
    [outputs('y ./new/deep/y'), `<i id="7"><x>2</x>${AT}<new><deep><y>20</y></deep></new></i>`],
    [outputs('y ./@y'), `<i id="7" y="20"><x>2</x>${AT}</i>`],
    [outputs('y ./@id', 'y ./x'), `<i id="20">${AT}<x>20</x></i>`],
    [inputs('s', 'x ./@id'), `<i id="7"><x>2</x>${AT}<y>70</y></i>`],
    [inputs('s', 'x ./at/a[2]'), `<i id="7"><x>2</x>${AT}<y>40</y></i>`],
    [inputs('s', 'x ./at/a FIRST'), `<i id="7"><x>2</x>${AT}<y>30</y></i>`],
    [inputs('s', 'x ./at/a LAST'), `<i id="7"><x>2</x>${AT}<y>50</y></i>`],
  ])('of a number: %s', async (mappings, result) => {
    const text = plan('p', 0, kit('scale', mappings + parameters({ by: 10 })));
    expect(await run(text, ITEM)).toEqual({ results: [result], problems: [] });
  });

  test.each([
    [inputs('s', 'v ./at/a') + outputs('w ./o/w', 'n ./o/@n'), '<o n="3"><w>5</w><w>4</w><w>3</w></o>'],
    [inputs('s', 'v[1] ./x', 'v[0] ./@id') + outputs('w[1] ./o/b', 'w[0] ./o/@a'), '<o a="2"><b>7</b></o>'],
  ])('of a list: %s', async (mappings, added) => {
    const { results } = await run(plan('p', 0, kit('mirror', mappings)), ITEM);
    expect(results).toEqual([`<i id="7"><x>2</x>${AT}${added}</i>`]);
  });

  test('an item with no value, or several, is left out and reported', async () => {
    const text = plan('p', 0, kit('scale', parameters({ by: 0 })));
    expect(await run(text, '<i><x>1</x></i><i/><i><x>1</x><x>2</x></i>')).toEqual({
      results: ['<i><x>1</x><y>0</y></i>'],
      problems: expect.arrayContaining([expect.anything()]),
    });
  });

  test("an item that lacks a list's member is left out, since the others would take its place", async () => {
    const text = plan('p', 0, kit('mirror', inputs('s', 'v[0] ./a', 'v[1] ./b') + outputs('n ./n')));
    const { results, problems } = await run(text, '<i><b>2</b></i><i><a/><b>2</b></i><i><a>1</a><b>2</b></i>');
    expect(results).toEqual(['<i><a>1</a><b>2</b><n>2</n></i>']);
    expect(JSON.stringify(problems)).toContain('left out');
  });

  test('a function whose one boolean goes nowhere is a filter', async () => {
    const items = '<i><x>1</x></i><i><x>2</x></i>';
    expect((await run(plan('p', 0, kit('odd', outputs())), items)).results).toEqual(['<i><x>1</x></i>']);
    expect((await run(plan('p', 0, kit('odd', outputs('is ./@odd'))), items)).results).toEqual([
      '<i odd="true"><x>1</x></i>',
      '<i odd="false"><x>2</x></i>',
    ]);
  });

  test('parameters get their declared types, and their defaults', () => {
    const valuesOf = (given: Record<string, string | number>) =>
      usesOf(compile(plan('p', 0, kit('scale', parameters(given))))[0])[0].parameters;
    expect(valuesOf({ by: '1E-1' })).toEqual([0.1, [1], '', false]);
    expect(valuesOf({ loud: 'TRUE', label: '007', 'cuts[1]': 0, 'cuts[0]': -4, by: 0 })).toEqual([
      0,
      [-4, 0],
      '007',
      true,
    ]);
  });
});

test('a hop keeps the first of its blocks and then every step-th, and all other items', async () => {
  const items = [1, 2, 3, 4, 5, 6, 7].map((n) => `<i>${n}</i>${n === 2 ? '<note>a</note>' : ''}`).join('');
  const { results } = await run(plan('p', 0, hop('h', 's', 'i', 3)), items);
  expect(results).toEqual(['<i>1</i>', '<note>a</note>', '<i>4</i>', '<i>7</i>']);
});

test('a hop warns of a blocktag that no item has', async () => {
  const seen = new Structure();
  for (const batch of await read('<items><photon/></items>')) seen.observe(batch);
  const warnings = (tag: string) => unseenPathWarnings(compile(plan('p', 0, hop('h', 's', tag, 3)))[0], seen.items);
  expect(warnings('photon')).toEqual([]);
  expect(warnings('photons')).toEqual([
    expect.stringContaining('no item had "photons" to hop over. Did you mean "photon"?'),
  ]);
});

test.each<[string, (text: string) => string]>([
  ['as it is', (text) => text],
  ['with a byte order mark and a declaration', (text) => `\uFEFF<?xml version="1.0" encoding="utf-8"?>${text}`],
  ['with CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['on one line', (text) => text.replace(/\n\s*/g, ' ')],
  ['without its namespace', (text) => text.replace(/xmlns="\S+"/, '')],
  ['with another prefix for xsi', (text) => text.replaceAll('xsi', 'i')],
  [
    'with a prefix on elements, types and attributes',
    (text) =>
      text
        .replace('xmlns=', 'xmlns:p=')
        .replace(/(?<=<\/?)(?=[a-z])|(?<=xsi:type=")|(?=position=)/g, 'p:')
        .replace('xmlns:xsi', 'xsi:schemaLocation="a b" xmlns:x="urn:x" x:id="other" xmlns:xsi'),
  ],
  [
    'with padded values',
    (text) =>
      text
        .replace(/ (id|name|select|atPeer|codebase|position|type|xsi:type)="(.*?)"/g, " $1 = ' $2 '")
        .replace(/<(key|value|step|blocktag)>(.*?)</g, '<$1>\n\t$2\n<'),
  ],
  ['with comments', (text) => text.replace(/<(add|value|step)>/g, '$&<!-- @NOTE@ -->')],
  ['with its sub-plan first', (text) => text.replace(/(<add>.*?<\/add>)(.*)(?=<\/plan>)/s, '$2$1')],
  ["with Java's own spellings", (text) => text.replace('Double', 'java.lang.Double').replace('>3<', '>+3.0E0<')],
])('a plan gives the same results %s', async (_, change) => {
  expect(await run(change(GOOD), FLUXES)).toEqual({ results: GOOD_RESULTS, problems: [] });
});

describe('text stays text', () => {
  const HOSTILE = [
    '</source></streamoperator><streamoperator id="x">',
    ']]> --> <!-- <![CDATA[ --->-',
    '&amp; &#60; &by; "\'',
    '@KEY@ @@ @@@a@b@ @Peer0-GSH@ @GAVO_JAR@@',
    '$& $1 \r\n\r\t\u0085\u2028 é 🌠',
  ];
  const route = { id: '1', query: '', streams: ['s'], functions: [], peers: ['a', 'b', 'c'], comments: [] };

  test.each(HOSTILE)('in a query and a comment that are exported and read again: %j', (text) => {
    const { steps } = blueprintOf(writePlan({ ...route, query: text, comments: [text, '\0\uFFFF\uD800-'] }), {
      KEY: 1,
    });
    expect(steps.map(({ peer, action }) => [peer, action.kind])).toEqual([
      ['a', 'query'],
      ['b', 'built-in'],
      ['c', 'built-in'],
    ]);
    expect(steps[0].action).toMatchObject({ text });
  });

  test.each(HOSTILE)("in a placeholder's value: %j", (text) => {
    const [compiled] = compile(plan('p', 0, kit('scale', parameters({ by: 1, label: '@LABEL@' }))), { LABEL: text });
    expect(usesOf(compiled)[0].parameters[2]).toBe(text);
  });

  test.each(HOSTILE)('and is no id: %j', (text) => {
    expect(() => blueprintOf(plan('@ID@', 0, forward('f', 's')), { ID: text })).toThrow(/line 1: id has up to 128/);
  });

  test('or is known to be beyond XML', () => {
    expect(HOSTILE.filter((text) => UNWRITABLE.test(text))).toEqual([]);
    expect(['\0', '\x1B', '\uFFFF', '\uD800'].filter((text) => !UNWRITABLE.test(text))).toEqual([]);
  });
});
