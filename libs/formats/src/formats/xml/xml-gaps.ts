import type { Gap } from '../../reading/template.js';
import { scanUntil, type ByteScan } from '../../text/scans.js';

const TAG = /<(\/?)(?:[^>"']|"[^"]*"|'[^']*')*>/g;
const ATTRIBUTE = /[ \t\r\n]([^ \t\r\n=]+)[ \t\r\n]*=[ \t\r\n]*(?:"([^"]*)"|'([^']*)')/g;
/** The first byte of U+FFFE and U+FFFF, which XML forbids. */
const NONCHARACTER_LEAD = 0xef;

/** Makes a scan that stops at whatever saxes would decode, normalize or refuse. */
function scanPlain(special: string, allowedControls: string): ByteScan {
  return scanUntil((byte) => {
    const character = String.fromCharCode(byte);
    return (
      special.includes(character) || byte === NONCHARACTER_LEAD || (byte < 0x20 && !allowedControls.includes(character))
    );
  });
}

export const SCAN_TEXT = scanPlain('<&]', '\t\n');
const SCAN_DOUBLE_QUOTED = scanPlain('<&"', '');
const SCAN_SINGLE_QUOTED = scanPlain("<&'", '');
const SCAN_NOTHING = scanUntil(() => true);

function attributeGaps(tag: string, offset: number): Gap[] {
  return [...tag.matchAll(ATTRIBUTE)]
    .filter(([, name]) => !/^xmlns(?::|$)/.test(name))
    .map(({ 0: whole, 2: double, 3: single, index }) => {
      const end = offset + index + whole.length - 1;
      return {
        start: end - (double ?? single).length,
        end,
        scan: double === undefined ? SCAN_SINGLE_QUOTED : SCAN_DOUBLE_QUOTED,
      };
    });
}

/** Finds a well-formed item's attribute values and leaf texts, unless it has comments, CDATA or instructions. */
export function findXmlGaps(bytes: Buffer, start: number, end: number): Gap[] | undefined {
  const markup = bytes.toString('latin1', start, end);
  if (/<[!?]/.test(markup)) return undefined;
  const gaps: Gap[] = [];
  let leafStart: number | undefined;
  for (const { 0: tag, 1: slash, index } of markup.matchAll(TAG)) {
    const tagStart = start + index;
    const tagEnd = tagStart + tag.length;
    if (slash && leafStart !== undefined) gaps.push({ start: leafStart, end: tagStart, scan: SCAN_TEXT });
    const attributes = attributeGaps(tag, tagStart);
    for (const gap of attributes) gaps.push(gap);
    const isEmpty = tag.endsWith('/>');
    if (isEmpty && attributes.length === 0) gaps.push({ start: tagEnd, end: tagEnd, scan: SCAN_NOTHING });
    leafStart = slash || isEmpty ? undefined : tagEnd;
  }
  return gaps;
}
