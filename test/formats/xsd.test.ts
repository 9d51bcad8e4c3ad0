import { readFileSync } from 'node:fs';
import { declaredSchemaOf } from '#formats';
import { requireKnownPaths } from '#operators';
import { plan, runBatches } from '../engine/run-query.js';
import { batchesOf, errorOf, items, write } from './support/read.js';

const xsd = (body: string) => `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">\n${body}</xs:schema>`;
const type = (body: string, name = 'T') => `<xs:complexType name="${name}">${body}</xs:complexType>`;
const element = (name: string, of = 'xs:int', more = '') => `<xs:element name="${name}" type="${of}" ${more}/>`;
const schemaOf = (schema: string, name?: string) => declaredSchemaOf({ name, schema }, 's.xsd')!;
const itemOf = (schema: string, name?: string) => schemaOf(schema, name).layout!.item;

describe('the photons', () => {
  const schema = schemaOf(readFileSync('examples/photons.xsd', 'utf8'), 'vela');

  test('keep their names and values', async () => {
    const file = readFileSync('examples/photons.xml');
    const plain = await batchesOf('p.xml', file);
    const typed = await batchesOf('p.xml', file, { schema });
    const query = plan('for $p in stream("s")/photons/photon where $p/en > 1.3 return $p');
    const expected = runBatches(query, plain).results;
    const found = runBatches(query, typed).results;
    expect(expected.length).toBeGreaterThan(10);
    expect(found).toEqual(expected.map((line) => line.replace(/(?<=>)[-\d.]+(?=<)/g, (text) => String(Number(text)))));
  });

  test('rule out other items and paths', async () => {
    expect(await errorOf('p.xml', '<photons>\n<proton/></photons>', { schema })).toBe(
      'p.xml, line 2: the schema allows no item "proton", only "photon".',
    );
    const check = (path: string) => () => requireKnownPaths(plan(`stream("s")/photon[${path}]`), schema.fields, 's');
    expect(check('coord/cel/ra')).not.toThrow();
    expect(check('coord/ra')).toThrow('has no "ra" in "coord". Did you mean "cel/ra"?');
  });
});

test("the drafts' style, with elements right in a type", () => {
  const schema = `<xsd:schema xmlns:xsd="http://www.w3.org/1999/XMLSchema"><xsd:complexType name="Data_Ev">
    <xsd:element name="tag" type="xsd:string"/><xsd:element name="aid" type="xsd:unsigned-long"/>
    <xsd:element name="values" type="xsd:float" minOccurs="0" maxOccurs="*"/></xsd:complexType></xsd:schema>`;
  expect(itemOf(schema)).toMatchObject({
    name: 'Data_Ev',
    columns: [
      { name: 'tag', type: 'text', required: true, list: false },
      { name: 'aid', type: 'bigint' },
      { name: 'values', type: 'real', required: false, list: true },
    ],
  });
});

test.each(
  Object.entries({
    boolean: 'boolean',
    unsignedByte: 'smallint',
    unsignedShort: 'integer',
    unsignedInt: 'bigint',
    integer: 'bigint',
    decimal: 'double',
    dateTime: 'text',
    base64Binary: 'blob',
  }),
)('xs:%s is %s', (name, expected) => {
  expect(itemOf(xsd(type(element('a', `xs:${name}`)))).columns[0].type).toBe(expected);
});

test('attributes, text beside them, references, choices and restrictions', async () => {
  const schema = schemaOf(`<?xml version="1.0"?><!-- <!ELEMENT a (b)> -->
    <schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:my="urn:my" targetNamespace="urn:my">
      <element name="alert"><complexType>
        <sequence>
          <element ref="my:flux" maxOccurs="2"/>
          <choice><element name="key" type="hexBinary"/><element name="band" type="my:int"/></choice>
          <element name="note" type="string" nillable="true"/><element name="gone" type="int" maxOccurs="0"/>
        </sequence>
        <attribute name="id" type="long" use="required"/>
      </complexType></element>
      <element name="flux"><complexType><simpleContent><extension base="double">
        <attribute name="unit"/></extension></simpleContent></complexType></element>
      <simpleType name="int"><restriction base="token"><enumeration value="g"/></restriction></simpleType>
    </schema>`);
  const one = '<alert id="07"><flux unit="mJy">1.50</flux><flux>2</flux><key>C0FFEE</key></alert>';
  const flux = [
    { '@unit': 'mJy', '#text': 1.5 },
    { '@unit': null, '#text': 2 },
  ];
  const expected = [{ '@id': 7, flux, key: 'wP/u', band: null, note: null }];
  for (const document of [one, `<any>${one}</any>`])
    expect(await items('a.xml', document, { schema })).toEqual(expected);
  const batches = await batchesOf('a.json', '{"id": 1, "flux": {"@unit": "Jy", "#text": 3}, "band": "g"}', { schema });
  expect(write('xml', batches)).toContain('<alert id="1"><flux unit="Jy">3</flux><key></key><band>g</band>');
  expect(await errorOf('a.xml', one.replace(' id="07"', ''), { schema })).toContain('"@id" is required');
  expect(await errorOf('a.xml', one.replace('EE', 'E'), { schema })).toContain('is not hexadecimal');
});

test("the stream's name chooses among several types", () => {
  const schema = xsd(type(element('a', 'Inner'), 'Data') + type(element('b'), 'Request') + type(element('c'), 'Inner'));
  expect(['data', 'Request', 'Inner'].map((name) => itemOf(schema, name).columns[0].name)).toEqual(['a', 'b', 'c']);
  expect(() => itemOf(schema, 'other')).toThrow('the schema has "Data", "Request". Name the stream after one of them.');
  expect(itemOf(xsd(type(element('a', 'Inner')) + type(element('c'), 'Inner')), 'other').name).toBe('T');
});

const doubling = Array.from({ length: 40 }, (_, n) =>
  type(element('a', `T${n + 1}`) + element('b', `T${n + 1}`), `T${n}`),
);
const chain = (length: number) =>
  Array.from({ length }, (_, n) => type(element('a', n + 1 < length ? `T${n + 1}` : 'xs:int'), `T${n}`)).join('');

test.each([
  ['<xs:include schemaLocation="other.xsd"/>', '<include> in <schema> is not supported.'],
  ['<xs:import namespace="urn:other"/>', '<import> in <schema> is not supported.'],
  [type('<xs:sequence><xs:any/></xs:sequence>'), '<any> in <sequence> is not supported.'],
  [type('<xs:complexContent/>'), '<complexContent> in <complexType> is not supported.'],
  ['<xs:complexType name="T" mixed="true"/>', 'mixed content is not supported.'],
  [type(element('a', 'L')) + '<xs:simpleType name="L"><xs:list/></xs:simpleType>', '<list> in <simpleType> is not'],
  [type(element('a', 'xs:int', 'default="1"')), '"default" on <element> is not supported.'],
  [type(element('a', 'xs:int', 'maxOccurs="many"')), 'maxOccurs can\'t be "many".'],
  [type(element('a', 'xs:dubble')), 'the type "dubble" is not supported. Did you mean "double"?'],
  [type(element('a', 'double')), 'the type "double" is not defined. It lacks XML Schema\'s prefix.'],
  [type('<xs:element name="a"/>'), 'this <element> needs a type.'],
  [type('<xs:element ref="a"/>'), 'the element "a" is not defined.'],
  [type(element('a') + element('a')), 'this type has "a" twice.'],
  [type(`<xs:choice maxOccurs="9">${element('a')}${element('b')}</xs:choice>`), 'a repeated <choice> of several'],
  [type(element('a', 'T')), '"T" contains itself'],
  [element('a'), '"a" has no elements or attributes.'],
  [type('<xs:sequence>'), 'the XML is malformed'],
  [doubling.join('') + type(element('a'), 'T40'), 'there are more than 2000 columns.'],
  [chain(17), 'the columns nest more than 16 levels deep.'],
  [chain(500), 'the types nest too deeply.'],
])('schema %# is refused at its line', (body, reason) => {
  expect(() => schemaOf(xsd(body))).toThrow(`s.xsd, line 2: ${reason}`);
});

test('another document is no schema, and entities are not expanded', () => {
  expect(() => schemaOf('<photons/>')).toThrow('line 1: expected a DTD, or <schema>');
  const doctype = '<!DOCTYPE xs:schema [<!ENTITY e SYSTEM "other.txt">]>';
  expect(() => schemaOf(doctype + xsd(type('&e;')))).toThrow('undefined entity');
});
