const BITS: Record<string, number> = { L: 8, X: 1, A: 8, B: 8, I: 16, J: 32, K: 64, E: 32, D: 64, C: 64, M: 128 };
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)([ED][+-]?\d+)?$/i;

type Header = Record<string, string | undefined>;

const padded = (size: number) => Math.ceil(size / 2880) * 2880;
const shown = (value: number | bigint) => String(value).replace('NaN', '').replace('Infinity', 'INF');

/** Throws unless the text is a number as the standard writes it. */
function numberIn(text = '') {
  if (!NUMBER.test(text)) throw new Error(`"${text}" is no FITS number`);
  return Number(text.replace(/d/i, 'e'));
}

function wholeIn(text = '') {
  if (/^[+-]?\d+(\.0*)?$/.test(text)) return BigInt(text.split('.')[0]);
  return NUMBER.test(text) && Number.isInteger(numberIn(text)) ? BigInt(numberIn(text)) : undefined;
}

/** The first table's header, and all that follows it. */
function firstTable(bytes: Buffer): [Header, Buffer] {
  const header: Header = {};
  let at = 0;
  for (let card; (card = bytes.toString('latin1', at, (at += 80))).trimEnd() !== 'END';) {
    if (card === '') throw new Error('there is no table');
    const [, quoted, bare] = /^\s*(?:'((?:[^']|'')*)'|([^/]*))/.exec(card.slice(9))!;
    if (card[8] === '=') header[card.slice(0, 8).trim().toUpperCase()] ??= (quoted ?? bare).trim();
  }
  const data = bytes.subarray(padded(at));
  if (header.XTENSION?.endsWith('TABLE') && header.ZIMAGE !== 'T') return [header, data];
  const axes = Array.from({ length: numberIn(header.NAXIS) }, (_, i) => numberIn(header[`NAXIS${i + 1}`]));
  const values = axes.reduce((a, b) => a * b, Math.sign(axes.length)) + numberIn(header.PCOUNT || '0');
  return firstTable(
    data.subarray(padded((Math.abs(numberIn(header.BITPIX)) / 8) * numberIn(header.GCOUNT || '1') * values)),
  );
}

function axesIn(dimensions = '') {
  const lengths = dimensions.slice(1, -1).split(',');
  return /^\(.*\)$/.test(dimensions) && lengths.every((length) => /^\d+$/.test(length.trim()))
    ? lengths.map(Number)
    : [];
}

function stringsIn(bytes: Buffer, dimensions = '') {
  const width = axesIn(dimensions).length > 1 ? axesIn(dimensions)[0] : 0;
  if (width > bytes.length && bytes.length > 0) throw new Error('a string is wider than its column');
  return Array.from({ length: width ? Math.floor(bytes.length / width) : 1 }, (_, i) =>
    (width ? bytes.subarray(i * width, (i + 1) * width) : bytes).toString().split('\0')[0].replace(/ +$/, ''),
  );
}

function valuesIn(bytes: Buffer, code: string, count: number, keyword: (name: string) => string | undefined) {
  if (code === 'A') return stringsIn(bytes, keyword('TDIM'));
  const scale = numberIn(keyword('TSCAL') ?? '1');
  const zero = numberIn(keyword('TZERO') ?? '0');
  return Array.from({ length: 'CM'.includes(code) ? 2 * count : count }, (_, i) => {
    if (code === 'X') return String(bytes[i >> 3].toString(2).padStart(8, '0')[i % 8] === '1');
    if (code === 'L') return { T: 'true', F: 'false' }[String.fromCharCode(bytes[i])] ?? '';
    if ('EC'.includes(code)) return shown(bytes.readFloatBE(4 * i) * scale + zero);
    if ('DM'.includes(code)) return shown(bytes.readDoubleBE(8 * i) * scale + zero);
    const size = BITS[code] / 8;
    const unsigned = BigInt(`0x${bytes.toString('hex', i * size, (i + 1) * size)}`);
    const stored = code === 'B' ? unsigned : BigInt.asIntN(BITS[code], unsigned);
    if (stored === wholeIn(keyword('TNULL'))) return '';
    const exactZero = code === 'K' && scale === 1 ? wholeIn(keyword('TZERO') ?? '0') : undefined;
    return shown(exactZero === undefined ? Number(stored) * scale + zero : stored + exactZero);
  });
}

/** The text of each value in the first rows of a binary table. Undefined for an ASCII table; throws at a broken one. */
export function naiveFitsRows(file: Buffer, rowCount: number) {
  const [header, data] = firstTable(file);
  if (header.XTENSION === 'TABLE') return undefined;
  const width = numberIn(header.NAXIS1);
  const height = numberIn(header.NAXIS2);
  const columns = numberIn(header.TFIELDS);
  return Array.from({ length: rowCount }, (_, row) => {
    let at = row * width;
    return Array.from({ length: columns }, (_, column) => {
      const keyword = (name: string) => header[`${name}${column + 1}`] || undefined;
      const [, repeat, pointer, code] = /^(\d*)([PQ]?)(.)/.exec(keyword('TFORM')!.toUpperCase())!;
      const sizeOf = (count: number) => Math.ceil((count * BITS[code]) / 8);
      let count = Number(repeat || 1);
      let start = at;
      if (pointer && count > 0) {
        const size = pointer === 'P' ? 4 : 8;
        const heap = numberIn(header.THEAP || String(width * height));
        if (count > 1 || heap < width * height) throw new Error('the heap or its descriptor is misplaced');
        count = Number(`0x${data.toString('hex', at, (at += size))}`);
        start = Number(`0x${data.toString('hex', at, (at += size))}`);
        start += heap;
      } else {
        at += sizeOf(count);
        const axes = axesIn(keyword('TDIM'));
        if (axes.length > 0)
          count = Math.min(
            count,
            axes.reduce((a, b) => a * b),
          );
      }
      return valuesIn(data.subarray(start, start + sizeOf(count)), code, count, keyword);
    }).flat();
  });
}
