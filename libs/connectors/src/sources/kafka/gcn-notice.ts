import type { Message } from '#kafka';

/*
 * GCN's classic text notices are lines of "NAME: value", where a value is prose for people, with its unit and often
 * with the same quantity in other forms. An indented line continues a value, and so does a repeated name.
 */

const OPENING = /^TITLE:\s+GCN\b[^\n]*\n\s*NOTICE_DATE:/;
const OPENING_BYTES = 200;
const FIRST_BYTE = 'T'.charCodeAt(0);
/** No real notice comes near this size. A longer text is not parsed here, and is rejected later. */
const NOTICE_BYTES_MAX = 2 ** 20;
const FIELD = /^([^\s:]+):(.*)$/;
const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
/** The day 0 of truncated Julian dates. */
const TJD_ZERO_MS = Date.UTC(1968, 4, 24);
const DAY_MS = 86_400_000;
const PER_DEGREE = new Map([
  ['deg', 1],
  ['arcmin', 60],
  ['arcsec', 3600],
]);
/** The names under which missions give the position of the event itself, before _RA and _DEC. */
const EVENT_PREFIXES = ['grb', 'src', 'event', 'cntrpart'];
/** The fields whose values stay text, even if they look like numbers. */
const TEXT_FIELDS = /^(?:title|notice_type|comments)$|_name$/;

const NUMBER = String.raw`[+-]?\d+(?:\.\d*)?(?:[eE][+-]?\d+)?`;
const DEGREES = String.raw`(${NUMBER})d(?: \{[^{}]*\})?`;
/** The forms of values. They are matched after each run of white space has become one space. */
const FORMS = {
  noticeDate: /^\w{3} (\d\d) (\w{3}) (\d\d) (\d\d:\d\d:\d\d) UT$/,
  day: /^(\d{1,5}) TJD\b/,
  timeOfDay: /^[\d.]+ SOD \{(\d\d:\d\d:\d\d(?:\.\d+)?)\}/,
  angle: new RegExp(`^${DEGREES}$`),
  j2000: new RegExp(String.raw`(?:^|, )${DEGREES} \(J2000\)`),
  position: new RegExp(`^${DEGREES} ${DEGREES}$`),
  coordinates: new RegExp(String.raw`^(${NUMBER}), ?(${NUMBER}) \[deg\] \w+ lon,lat`),
  withPart: /^(\d+), (\w+_Num): (\d+)$/,
  code: /^(\d+) = (.+)$/,
  quantity: new RegExp(String.raw`^(${NUMBER})(?:$| ?\[([^\]]*)\]| \()`),
};

type Value = string | number | null | Record<string, number>;

/** What a field's text gives: its value, its unit, and a further field that the text holds. */
interface ParsedField {
  readonly value: Value;
  readonly unit?: string;
  readonly more?: readonly [name: string, value: Value];
}

export function isGcnNotice({ bytes, start, end }: Pick<Message, 'bytes' | 'start' | 'end'>): boolean {
  if (bytes[start] !== FIRST_BYTE || end - start > NOTICE_BYTES_MAX) return false;
  return OPENING.test(bytes.toString('latin1', start, Math.min(end, start + OPENING_BYTES)));
}

/** Returns the lines of each field, by the field's name in lower case. */
function linesByName(notice: string): Map<string, string[]> {
  const fields = new Map<string, string[]>();
  let lines: string[] = [];
  for (const line of notice.split(/\r?\n/)) {
    const field = FIELD.exec(line);
    if (field) {
      const name = field[1].toLowerCase().replace(/\W/g, '_');
      lines = fields.get(name) ?? [];
      fields.set(name, lines);
    }
    const text = (field ? field[2] : line).trim();
    if (text !== '') lines.push(text);
  }
  return fields;
}

function readTime(text: string): ParsedField | undefined {
  const issued = FORMS.noticeDate.exec(text);
  if (issued && MONTHS.includes(issued[2])) {
    const [, day, monthName, year, time] = issued;
    const month = String(MONTHS.indexOf(monthName) + 1).padStart(2, '0');
    // The first notices are from the 1990s.
    return { value: `${Number(year) >= 90 ? 19 : 20}${year}-${month}-${day}T${time}Z` };
  }
  const day = FORMS.day.exec(text);
  if (day) return { value: new Date(TJD_ZERO_MS + Number(day[1]) * DAY_MS).toISOString().slice(0, 10) };
  const time = FORMS.timeOfDay.exec(text);
  return time ? { value: time[1] } : undefined;
}

function readPosition(text: string): ParsedField | undefined {
  const angle = FORMS.angle.exec(text) ?? FORMS.j2000.exec(text);
  if (angle) return { value: Number(angle[1]), unit: 'deg' };
  const position = FORMS.position.exec(text);
  if (position) return { value: { ra: Number(position[1]), dec: Number(position[2]) }, unit: 'deg' };
  const pair = FORMS.coordinates.exec(text);
  return pair ? { value: { lon: Number(pair[1]), lat: Number(pair[2]) }, unit: 'deg' } : undefined;
}

function readNumber(name: string, text: string): ParsedField | undefined {
  const withPart = FORMS.withPart.exec(text);
  if (withPart) return { value: Number(withPart[1]), more: [withPart[2].toLowerCase(), Number(withPart[3])] };
  const code = FORMS.code.exec(text);
  if (code) return { value: Number(code[1]), more: [`${name}_name`, code[2]] };
  const quantity = FORMS.quantity.exec(text);
  if (!quantity) return undefined;
  const value = Number(quantity[1]);
  // An id that is too long for a number stays text.
  if (!Number.isFinite(value) || (/^\d+$/.test(quantity[1]) && !Number.isSafeInteger(value))) return undefined;
  // Brackets hold a unit and then remarks, or only a remark such as "range is 0.0-1.0".
  const word = quantity.at(2)?.split(/[ ,]/)[0];
  const unit = word === '' || word === 'range' ? undefined : word;
  const perDegree = PER_DEGREE.get(unit ?? '');
  return perDegree ? { value: value / perDegree, unit: 'deg' } : { value, unit };
}

function read(name: string, lines: readonly string[]): ParsedField {
  const asText = { value: lines.join('\n') };
  if (TEXT_FIELDS.test(name)) return asText;
  const text = lines.join(' ').replace(/\s+/g, ' ');
  if (/^(?:$|undefined\b)/i.test(text)) return { value: null };
  return readTime(text) ?? readPosition(text) ?? readNumber(name, text) ?? asText;
}

/** Converts a notice to a JSON object. A value of an unknown form stays text, and `text` has the whole notice. */
export function jsonOfGcnNotice(notice: string): string {
  const fields = new Map<string, Value>();
  const units = new Map<string, string>();
  for (const [name, lines] of linesByName(notice)) {
    const { value, unit, more } = read(name, lines);
    fields.set(name, value);
    if (unit !== undefined) units.set(name, unit);
    if (more && !fields.has(more[0])) fields.set(...more);
  }
  for (const [name, time] of fields) {
    const day = fields.get(name.replace(/_time$/, '_date'));
    if (typeof day !== 'string' || typeof time !== 'string') continue;
    if (/^\d{4}-\d\d-\d\d$/.test(day) && /^\d\d:\d\d:[\d.]+$/.test(time)) fields.set(name, `${day}T${time}Z`);
  }
  const prefix = EVENT_PREFIXES.find((own) => units.get(`${own}_ra`) === 'deg' && units.get(`${own}_dec`) === 'deg');
  const position = prefix && { ra: fields.get(`${prefix}_ra`), dec: fields.get(`${prefix}_dec`) };
  return JSON.stringify({ ...Object.fromEntries(fields), ...position, units: Object.fromEntries(units), text: notice });
}
