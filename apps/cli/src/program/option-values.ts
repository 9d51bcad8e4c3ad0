import { InvalidArgumentError } from 'commander';

type Parse<Value> = (text: string) => Value;

function numberWhere(holds: (value: number) => boolean, expectation: string): Parse<number> {
  return (text) => {
    const value = text.trim() === '' ? NaN : Number(text);
    if (!Number.isFinite(value) || !holds(value)) throw new InvalidArgumentError(`Expected ${expectation}.`);
    return value;
  };
}

export const positive = numberWhere((value) => value > 0, 'a number above 0');
export const notNegative = numberWhere((value) => value >= 0, 'a number that is not negative');

export function whole(least: number, most = Number.MAX_SAFE_INTEGER): Parse<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return numberWhere((value) => Number.isInteger(value) && value >= least && value <= most, `a whole number ${range}`);
}

/** For an option that may be given several times. */
export function repeatable<Value>(parse: Parse<Value>): (text: string, earlier?: Value[]) => Value[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

/** `NAME=VALUE` */
export function named<Value>(parse: Parse<Value>): Parse<[string, Value]> {
  return (text) => {
    const [, name, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
    if (name === undefined) throw new InvalidArgumentError('Expected a name, "=" and a value.');
    return [name, parse(value)];
  };
}
