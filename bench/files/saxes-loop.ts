import { createReadStream, writeSync } from 'node:fs';
import { SaxesParser } from 'saxes';

/* The baseline: the Vela query as one would write it by hand on saxes. It prints the same bytes as StarGlobe. */

async function main(path: string): Promise<void> {
  const parser = new SaxesParser();
  const photon = { ra: '', dec: '', phc: '', en: '', time: '' };
  let text = '';
  let output = '<?xml version="1.0" encoding="UTF-8"?>\n<photons>\n';
  parser.on('text', (value) => (text = value));
  parser.on('closetag', ({ name }) => {
    if (name === 'ra') photon.ra = text;
    else if (name === 'dec') photon.dec = text;
    else if (name === 'phc') photon.phc = text;
    else if (name === 'en') photon.en = text;
    else if (name === 'det-time') photon.time = text;
    else if (name === 'photon') {
      const ra = Number(photon.ra);
      const dec = Number(photon.dec);
      if (ra < 120 || ra > 138 || dec < -49 || dec > -40) return;
      output += `<vela_photon><ra>${photon.ra}</ra><dec>${photon.dec}</dec><phc>${photon.phc}</phc><en>${photon.en}</en><det-time>${photon.time}</det-time></vela_photon>\n`;
    }
  });
  for await (const chunk of createReadStream(path, 'utf8')) {
    parser.write(chunk as string);
    writeSync(1, output);
    output = '';
  }
  parser.close();
  writeSync(1, '</photons>\n');
}

void main(process.argv[2]);
