import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { declaredSchemaOf, InputError } from '#formats';
import { compileSteps, readPlan } from '#planxml';
import { readScenario } from '../../apps/cli/src/scenario/read-scenario.js';
import { read, treesOf } from '../formats/support/read.js';
import { tabledata, votable } from '../formats/support/table-files.js';
import { plan, query } from '../plans/plan-xml.js';
import { scratchFolder } from '../support/command.js';

const SECRET = 'secret';
const XS = 'xmlns:xs="http://www.w3.org/2001/XMLSchema"';
/** Each of these would change what is read, if a reader loaded it. */
const FILES: Record<string, string> = {
  'a.txt': SECRET,
  'a.dtd': `<!ENTITY e "${SECRET}"> <!ELEMENT i (${SECRET})> <!ATTLIST i ${SECRET} CDATA "${SECRET}">`,
  'a.xsd': `<xs:schema ${XS}><xs:element name="${SECRET}" type="xs:int"/></xs:schema>`,
};
const folder = scratchFolder();
const requests: string[] = [];
const server = createServer(({ url = '' }, response) => {
  requests.push(url);
  response.setHeader('connection', 'close').end(FILES[url.slice(1)]);
});
const served = (name: string) => `http://127.0.0.1:${(server.address() as AddressInfo).port}/${name}`;

beforeAll(async () => {
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(folder, name), text);
  await once(server.listen(0, '127.0.0.1'), 'listening');
});

afterAll(() => server.close());

async function itemsIn(name: string, text: string) {
  const { batches, error } = await read(name, text);
  return error ?? treesOf(batches);
}

function scenarioIn(text: string) {
  writeFileSync(join(folder, 'scenario.xml'), text);
  return readScenario(join(folder, 'scenario.xml'));
}

const fieldsIn = (schema: string) => declaredSchemaOf({ schema }, 'schema')?.fields;
const planIn = (text: string) => compileSteps(readPlan(text, new Map()).blueprint.steps, () => []);
const xsd = (name: string, more = '') =>
  `<xs:schema ${XS}>${more}<xs:complexType name="T"><xs:element name="${name}" type="xs:int"/></xs:complexType></xs:schema>`;

/** For each reader, its root and how it reads a document with this prolog and value. */
const READERS: [string, string, (prolog: string, value: string) => unknown][] = [
  ['items', 'r', (prolog, value) => itemsIn('a.xml', `${prolog}<r><i>${value}</i></r>`)],
  ['a VOEvent', 'VOEvent', (prolog, value) => itemsIn('a.xml', `${prolog}<VOEvent role="${value}"/>`)],
  [
    'a VOTable',
    'VOTABLE',
    (prolog, value) =>
      itemsIn('a.vot', prolog + votable(`<TABLE><FIELD datatype="char" arraysize="*"/>${tabledata([value])}</TABLE>`)),
  ],
  ['an XML Schema', 'xs:schema', (prolog, value) => fieldsIn(prolog + xsd(value))],
  ['a plan', 'plan', (prolog, value) => planIn(prolog + plan(value, 0, query('q', 's', 'stream("s")')))],
  [
    'a scenario',
    'scenario',
    (prolog, value) => scenarioIn(`${prolog}<scenario><graph><vertex vid="${value}"/></graph></scenario>`),
  ],
];

/** What a reader gives or says, once it is known that nothing was loaded. */
async function outcomeOf(reading: () => unknown) {
  let outcome: string;
  try {
    outcome = JSON.stringify(await reading());
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    outcome = error.message;
  }
  // A request that the reader had started would come before this one.
  expect(await (await fetch(served('a.txt'))).text()).toBe(SECRET);
  expect(requests.splice(0)).toEqual(['/a.txt']);
  expect(outcome).not.toContain(SECRET);
  return outcome;
}

describe.each([
  ['a path', (name: string) => join(folder, name)],
  ['a file URL', (name: string) => pathToFileURL(join(folder, name)).href],
  ['a server', served],
])('nothing is loaded from %s', (_, at) => {
  test.each(READERS)('by %s', async (_, root, reader) => {
    const external = [
      `<!DOCTYPE ${root} SYSTEM "${at('a.dtd')}">`,
      `<!DOCTYPE ${root} PUBLIC "-//A//EN" "${at('a.dtd')}">`,
      `<!DOCTYPE ${root} [<!ENTITY % p SYSTEM "${at('a.dtd')}"> %p;]>`,
      `<!DOCTYPE ${root} [<!ENTITY e SYSTEM "${at('a.txt')}">]>`,
    ];
    const plain = await outcomeOf(() => reader('', 'known'));
    expect(plain).toMatch(/^[[{]/);
    for (const prolog of external) {
      expect(await outcomeOf(() => reader(prolog, 'known'))).toBe(plain);
      expect(await outcomeOf(() => reader(prolog, '&e;'))).toContain('undefined entity');
    }
  });

  test('by a DTD, whose other elements stay open', async () => {
    const dtd = `<!ENTITY % p SYSTEM "${at('a.dtd')}"> %p; <!ELEMENT r (i)*>`;
    expect(JSON.parse(await outcomeOf(() => fieldsIn(dtd)))).toMatchObject([{ name: 'i', open: true, children: [] }]);
    const operator = query('q', 's', 'stream("s")/i/other', `<input-dtd><![CDATA[${dtd}]]></input-dtd>`);
    expect(await outcomeOf(() => planIn(plan('p', 0, operator)))).toContain('"other"');
  });

  test.each(['include', 'import', 'redefine', 'override'])("by an XML Schema's %s", async (tag) => {
    const schema = xsd('a', `<xs:${tag} schemaLocation="${at('a.xsd')}"/>`);
    expect(await outcomeOf(() => fieldsIn(schema))).toContain(`<${tag}> in <schema> is not supported`);
  });

  test('by XInclude, or for the rows of a VOTable', async () => {
    const include = `<r><include xmlns="http://www.w3.org/2001/XInclude" href="${at('a.txt')}" parse="text"/></r>`;
    expect(await outcomeOf(() => itemsIn('a.xml', include))).toContain('"name":"include"');
    const table = `<TABLE><FIELD datatype="char"/><DATA><BINARY><STREAM href="${at('a.txt')}"/></BINARY></DATA></TABLE>`;
    expect(await outcomeOf(() => itemsIn('a.vot', votable(table)))).toContain('StarGlobe fetches nothing');
  });
});

describe('entities that would expand to 100 GB', () => {
  const bomb = (mark: string, sign: string) =>
    Array.from({ length: 12 }, (_, i) => `<!ENTITY ${mark} e${i} "${i ? `${sign}e${i - 1};`.repeat(10) : 'x'}">`).join(
      '',
    );

  test.each(READERS)('are refused or left alone by %s', async (_, root, reader) => {
    expect(await outcomeOf(() => reader(`<!DOCTYPE ${root} [${bomb('', '&')}]>`, '&e11;'))).toContain(
      'undefined entity',
    );
    const outcome = await outcomeOf(() => reader(`<!DOCTYPE ${root} [${bomb('%', '%')} %e11;]>`, 'known'));
    if (outcome !== (await outcomeOf(() => reader('', 'known'))))
      expect(outcome).toContain('with its entities written out');
  });

  test('are refused in a DTD', () => {
    expect(() => fieldsIn(`${bomb('%', '%')}<!ELEMENT r (%e11;)>`)).toThrow('with its entities written out');
  });
});
