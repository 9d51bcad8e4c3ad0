import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { measure, secondsOf, summarize, type Measure } from '../measure.js';
import type { Row } from '../suite.js';
import { MILLION, writePhotons, writeTable } from './photons.js';
import { ceilingRow, race, rowOf, run } from './race.js';

const TARGETS = { saxon: 10, csv: 5, fits: 1.5, megabytes: 200 };
const SAXON = '/usr/share/java/Saxon-HE.jar';
const VELA = 'examples/vela/vela.xq';
const IN_VELA = 'ra >= 120 and ra <= 138 and dec >= -49 and dec <= -40';
const COLUMNS = ['ra', 'dec', 'phc', 'en', 'det_time'];

async function measureXml(folder: string, photons: string): Promise<Row[]> {
  const [ours, ofSaxon, ofSaxes, query] = ['ours.xml', 'saxon.xml', 'saxes.xml', 'saxon.xq'].map((name) =>
    join(folder, name),
  );
  writeFileSync(query, readFileSync(VELA, 'utf8').replace('stream("photons")', ''));
  const starglobe = (): Measure => run([VELA, '--stream', `photons=${photons}`], ours);
  const [small, saxon, saxes] = race(
    'Vela, XML',
    starglobe,
    () =>
      secondsOf('java', [
        '-XX:+UseParallelGC',
        '-Xms2g',
        '-cp',
        SAXON,
        'net.sf.saxon.Query',
        `-q:${query}`,
        `-s:${photons}`,
        `-o:${ofSaxon}`,
      ]),
    () => measure([join(__dirname, 'saxes-loop.js'), photons], ofSaxes).seconds,
  );
  const texts = [ours, ofSaxon, ofSaxes].map((path) => readFileSync(path, 'latin1').replaceAll('\n', ''));
  if (new Set(texts).size > 1) throw new Error('StarGlobe, Saxon and the saxes loop gave different results');
  const ceiling = ceilingRow(small.seconds, [photons], folder);
  const many = await writePhotons(folder, 10 * MILLION);
  const large = summarize('Vela, ten million', [run([VELA, '--stream', `photons=${many}`], ours)]);
  const { seconds, megabytes } = small;
  return [
    rowOf('`run`, Vela query, a million photons as XML', seconds, 'Saxon-HE', saxon, TARGETS.saxon),
    rowOf('The same', seconds, 'a loop on saxes', saxes),
    {
      work: 'Its memory',
      figure: `${megabytes.toFixed(0)} MB`,
      target: { claim: `${TARGETS.megabytes} MB`, isMet: megabytes <= TARGETS.megabytes },
    },
    {
      work: 'The same for ten million',
      figure: `${large.megabytes.toFixed(0)} MB, in ${large.seconds.toFixed(1)} s`,
    },
    ceiling,
  ];
}

/** Times a query from a table to a table of the same format. */
function measureTable(folder: string, format: 'csv' | 'fits'): Row {
  const [table, ours, theirs] = ['photons', 'ours', 'stilts'].map((name) => join(folder, `${name}.${format}`));
  const query = `for $p in stream("photons")[${IN_VELA}] return <row>${COLUMNS.map((name) => `{$p/${name}}`).join('')}</row>`;
  const steps = `cmd=select "${IN_VELA.replaceAll('and', '&&')}"; keepcols "${COLUMNS.join(' ')}"`;
  const formats = [`ifmt=${format}`, `ofmt=${format === 'fits' ? 'fits-basic' : format}`];
  const [{ seconds }, stilts] = race(
    `Vela, ${format}`,
    () => run(['-e', query, '--stream', `photons=${table}`, '--format', format], ours),
    () => secondsOf('stilts', ['tpipe', `in=${table}`, `out=${theirs}`, ...formats, steps]),
  );
  const [found, expected] = [ours, theirs].map((path) =>
    execFileSync('stilts', ['tpipe', `in=${path}`, formats[0], 'ofmt=csv'], { maxBuffer: 2 ** 30 }),
  );
  if (!found.equals(expected)) throw new Error(`StarGlobe and STILTS gave different results from ${format}`);
  return rowOf(`The same as ${format.toUpperCase()}`, seconds, '`stilts tpipe`', stilts, TARGETS[format]);
}

/** With `VELA_PHOTONS`, the rows for XML are of that file. */
export async function vela(folder: string): Promise<Row[]> {
  const photons = await writePhotons(folder);
  const csv = writeTable(photons, 'csv');
  secondsOf('stilts', ['tcopy', `in=${csv}`, 'ifmt=csv', `out=${join(folder, 'photons.fits')}`, 'ofmt=fits-basic']);
  const tables = [measureTable(folder, 'csv'), measureTable(folder, 'fits')];
  return [...(await measureXml(folder, process.env.VELA_PHOTONS ?? photons)), ...tables];
}
