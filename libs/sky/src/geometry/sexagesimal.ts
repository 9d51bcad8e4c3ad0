const NUMBER = String.raw`(\d+(?:[.,]\d*)?)`;
/** Each part ends with its mark, a colon or a space. The fraction may follow the last mark, as in 09s.9. */
const ANGLE = new RegExp(
  String.raw`^([-+−–]?) ?${NUMBER} ?(h|hr|ʰ|deg|d|°|º|:)?` +
    String.raw`(?:(?<!\d) ?${NUMBER} ?(?:min|[mᵐ'′’:])?` +
    String.raw`(?:(?<!\d) ?${NUMBER} ?(?:sec|''|′′|’’|[sˢ"″”])?(\.\d+)?)?)?$`,
  'i',
);
const CHARACTERS_MAX = 100;

interface Angle {
  readonly value: number;
  /** The unit is absent if the text has several parts and no mark that says it. */
  readonly unit?: 'hours' | 'degrees';
}

function parseAngle(text: string): Angle | undefined {
  const match = text.length > CHARACTERS_MAX ? null : ANGLE.exec(text.trim().replace(/\s+/g, ' '));
  if (!match) return undefined;
  const [, sign, whole, mark = ':', minutes, seconds, fraction = ''] = match as (string | undefined)[];
  // After anything but an "m", an "s" may mean seconds or south.
  if (/s$/i.test(text.trim()) && !/m/i.test(text)) return undefined;
  const written = [whole, minutes, seconds && seconds + fraction].filter((part) => part !== undefined);
  const parts = written.map((part) => Number(part.replace(',', '.')));
  // Rounding leaves 60 seconds, or 60 minutes without any seconds.
  const [, minuteCount = 0, secondCount = 0] = parts;
  if (parts.some(Number.isNaN) || secondCount > 60 || minuteCount > 60) return undefined;
  if (minuteCount === 60 && secondCount > 0) return undefined;
  if (written.slice(0, -1).some((part) => /[.,]/.test(part))) return undefined;
  const value = parts.reduceRight((lesser, part) => part + lesser / 60);
  const unit = /[hʰ]/i.test(mark) ? 'hours' : mark !== ':' || parts.length === 1 ? 'degrees' : undefined;
  return { value: sign === '' || sign === '+' ? value : -value, unit };
}

/** Parses a right ascension. Unless they are marked otherwise, several parts are hours and a lone number is degrees. */
export function parseRa(text: string): number | undefined {
  const angle = parseAngle(text);
  const degrees = angle && angle.value * (angle.unit === 'degrees' ? 1 : 15);
  return degrees !== undefined && degrees >= 0 && degrees <= 360 ? degrees : undefined;
}

/** Turns a closing N or S into a sign in front. In 22D00M52S, however, the capital S stands for seconds. */
function withSignInFront(text: string): string {
  const trimmed = text.trim();
  const letter = trimmed.at(-1);
  if (letter !== 'N' && (letter !== 'S' || /M ?[\d.,]+ ?S$/.test(trimmed.slice(-CHARACTERS_MAX)))) return text;
  return `${letter === 'S' ? '-' : '+'}${trimmed.slice(0, -1)}`;
}

export function parseDec(text: string): number | undefined {
  const angle = parseAngle(withSignInFront(text));
  return angle && angle.unit !== 'hours' && Math.abs(angle.value) <= 90 ? angle.value + 0 : undefined;
}
