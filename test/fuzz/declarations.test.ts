import { ok } from 'node:assert';
import { readFileSync } from 'node:fs';
import { declaredSchemaOf, readRegion } from '#formats';
import { mutateFits } from './support/fits-cards.js';
import { fuzz } from './support/fuzz.js';
import { readChecked } from './support/readings.js';
import { verdictOn } from './support/running.js';

const PHOTONS = Buffer.from(`${readFileSync('examples/photons.xml', 'utf8').split('\n', 3).join('')}</photons>`);
const SCHEMAS = {
  'a DTD': [
    readFileSync('examples/photons.dtd'),
    `<!ENTITY % fields "en | phc"> <!ELEMENT photons (photon)*> <!-- more --> <!ELEMENT photon (coord, (%fields;)+, det-time)>
     <!ELEMENT coord ANY> <!ATTLIST photon id ID #IMPLIED band (g|r) "g" unit CDATA #FIXED 'keV'>`,
  ],
  'an XML Schema': [
    readFileSync('examples/photons.xsd'),
    `<schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:t"><attribute name="unit"/>
     <simpleType name="energy"><restriction base="float"><minInclusive value="0"/></restriction></simpleType>
     <element name="en"><complexType><simpleContent><extension base="t:energy"><attribute ref="t:unit"/></extension>
     </simpleContent></complexType></element><complexType name="photon"><choice minOccurs="0"><element ref="t:en"/>
     <element name="phc" type="int" maxOccurs="2" nillable="true"/></choice></complexType></schema>`,
  ],
};
const WORDS = [
  ...'<>"\'%;()|*@\n',
  '%fields;',
  '<!--',
  '<?',
  'constructor',
  '__proto__',
  ' ref="en"',
  ' type="t:photon"',
];

for (const [language, samples] of Object.entries(SCHEMAS)) {
  fuzz(
    `${language} is refused with its place, or judges items`,
    200,
    (mutator) => mutator.mutate({ samples, words: WORDS, isText: true }).toString(),
    (text, mutator) =>
      verdictOn(text, () =>
        readChecked('a.xml', PHOTONS, mutator, { schema: declaredSchemaOf({ name: 'photon', schema: text }, 's') }),
      ),
  );
}

const skyFixture = (name: string) => readFileSync(`test/fixtures/sky/${name}`);
const FITS_REGIONS = ['multiorder.fits', 'ranges.moc.fits', 'uniq.moc.fits'].map(skyFixture);
const TEXT_REGIONS = {
  samples: [...['ascii.moc', 'json.moc'].map(skyFixture), '{"s": {"3": [3, 10]}}', 's0/0-3, 29/ # a comment'],
  words: [...'{}[]",-/\\\n', 'null', '"s":', '"t"', '"\\""'],
};
const SKY_SQUARE_DEGREES = 41_253;

fuzz(
  'a region is refused, or is a part of the sky',
  200,
  (mutator) => (mutator.below(2) === 0 ? mutateFits(mutator, FITS_REGIONS) : mutator.mutate(TEXT_REGIONS)),
  (bytes) =>
    verdictOn(bytes.toString(), async () => {
      const { squareDegrees } = await readRegion('a region', bytes);
      ok(squareDegrees >= 0 && squareDegrees < SKY_SQUARE_DEGREES);
    }),
);
