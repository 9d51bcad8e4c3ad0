import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { SaxesParser } from 'saxes';
import { Templates } from '../../libs/formats/src/reading/template.js';
import { TableData } from '../../libs/formats/src/formats/votable/table-data.js';
import { SEED } from '../formats/support/arbitraries.js';
import { itemsBySaxes, toElement } from '../formats/support/saxes-items.js';
import { tableFixture, VOTABLE_FIXTURES } from '../formats/support/table-files.js';
import { XML_DAMAGE, xmlDocument } from '../formats/support/xml-documents.js';
import { fuzz } from './support/fuzz.js';
import { expectSame, readChecked, readWith } from './support/readings.js';

const MARKUP = [...XML_DAMAGE, ...'\t\n\u0085\u2028\ufeff', '&amp;', '&#13;', '&#x41;', '<![CDATA[1]]>', '<!-- > -->'];
const PHOTONS = `${readFileSync('examples/photons.xml', 'utf8').split('\n', 6).join('\n')}</photons>`;

const DOCUMENTS = {
  samples: [
    ...fc.sample(xmlDocument, { seed: SEED, numRuns: 60 }).filter(({ length }) => length < 2000),
    PHOTONS,
    `<!DOCTYPE photons [${readFileSync('examples/photons.dtd', 'utf8').replace(/<\?.*\?>/, '')}]>${PHOTONS}`,
  ],
  words: [...MARKUP, '<?p <a>?>', ' xmlns="u"', ' xmlns:p=""', ' id="1"'],
};

fuzz(
  'XML gives the same with templates as without, and the items that saxes alone finds',
  150,
  (mutator) => mutator.mutate(DOCUMENTS),
  async (bytes, mutator) => {
    const { error, notes, items, verdict } = await readChecked('a.xml', bytes, mutator);
    expectSame({ error, notes, items }, await readWith(Templates.prototype, { slice: () => -1 }, 'a.xml', bytes));
    // saxes knows neither DTDs nor the limits, and refuses a second byte-order mark.
    if (bytes.toString().startsWith('\ufeff\ufeff')) return verdict;
    if (error === undefined || !(bytes.includes('<!DOCTYPE') || error.includes('levels deep')))
      expectSame(error === undefined ? items.map(toElement) : undefined, itemsBySaxes(bytes));
    return verdict;
  },
);

const VOTABLES = {
  samples: VOTABLE_FIXTURES.map(tableFixture),
  words: [
    ...MARKUP,
    ...'<TD/> <TR> </TR> <TR/> <INFO/> <DATA/> <TABLE/> <STREAM/> <TABLEDATA/> * x 2x* bit unicodeChar floatComplex'.split(
      ' ',
    ),
    ' arraysize="0"',
    '<VALUES null="0"/>',
  ],
};

fuzz(
  'a VOTable gives the same with its scanners as with saxes alone',
  150,
  (mutator) => mutator.mutate(VOTABLES),
  async (bytes, mutator) => {
    const { error, items, verdict } = await readChecked('a.vot', bytes, mutator);
    const slow = await readWith(TableData.prototype, { readAhead: () => true }, 'a.vot', bytes);
    expectSame(error === undefined ? items : 'refused', slow.error === undefined ? slow.items : 'refused');
    if (error === undefined) new SaxesParser().write(bytes.toString()).close();
    return verdict;
  },
);
