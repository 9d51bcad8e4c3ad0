import { brief, ndjson, plan, run } from './run-query.js';

const XML = '<photons><photon><en>1</en></photon><photon><en>2</en></photon></photons>';
const INPUTS = { XML, NDJSON: ndjson([{ en: 1 }, { en: 2 }]), CSV: 'en,t\n1,0\n2,0\n' };

describe.each(Object.entries(INPUTS))('the items of %s', (_, input) => {
  test.each(['stream("s")', 'display(stream("s"))', 'stream("s")/photon', 'stream("s")/photons/photon'])(
    'are %s',
    async (items) => {
      expect(brief(await run(`for $p in ${items} return $p/en`, input))).toBe('<en>1</en> | <en>2</en>');
    },
  );
});

test.each([
  ['a wrong name on XML finds nothing', 'stream("s")/proton', XML, ''],
  ['a step that names a field is that field', 'stream("s")/en', INPUTS.NDJSON, '<en>1</en> | <en>2</en>'],
  ['and stays that field', 'stream("s")/en', ndjson([{ en: 1 }, { t: 2 }]), '<en>1</en>'],
  ['a step after a predicate is a field', 'stream("s")/p[t > 0]/en', ndjson([{ t: 1 }, { t: 2, en: 3 }]), '<en>3</en>'],
  ['so is a step whose value is tested', 'stream("s")/en[. > 1]', ndjson([{ t: 5 }, { en: 3 }]), '<en>3</en>'],
  ['a stream of descendants', 'stream("s")//m[. > 1]', ndjson([{ a: [{ m: 1 }, { m: 2 }] }]), '<m>2</m>'],
  ['a variable of the prolog', 'declare variable $limit := 1.3; stream("s")[en > $limit]/en', XML, '<en>2</en>'],
  ['a version declaration', 'xquery version "3.1"; count(stream("s"))', XML, '2'],
  ['a line break in an attribute', 'for $p in stream("s")[en = 1] return <r a="1\n2"/>', XML, '<r a="1 2"/>'],
])('%s', async (_, query, input, expected) => {
  expect(brief(await run(query, input))).toBe(expected);
});

test.each([
  ['stream("s")/p/v:a/text()', '1 | 2 | 3'],
  ['declare namespace v = "urn:y"; stream("s")/p/v:a/text()', '2'],
])('names match by local name unless the prefix is declared: %s', async (query, expected) => {
  const input = '<ps><p xmlns:x="urn:x" xmlns:y="urn:y"><x:a>1</x:a><y:a>2</y:a><a>3</a></p></ps>';
  expect(brief(await run(query, input))).toBe(expected);
});

test.each([
  ['<all>{stream("s")/photon/en}</all>', 'all', '<en>1</en> | <en>2</en>'],
  ['<all unit="keV">{sum(stream("s")/photon/en)}</all>', 'all', '3'],
  ['sum(stream("s")/photon/en)', 'results', '3'],
  ['<all n="{count(stream("s"))}"/>', 'results', '<all n="2"/>'],
  ['<all n="{count(stream("s"))}" unit="keV"/>', 'results', '<all n="2" unit="keV"/>'],
])('the root of %s is <%s>', async (query, root, expected) => {
  expect([plan(query).root.name, brief(await run(query, XML))]).toEqual([root, expected]);
});
