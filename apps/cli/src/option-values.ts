import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { LATE_POLICIES, type LatePolicy } from '#plan';

type Parse<Value> = (text: string) => Value;

/** The values of an option that is given as NAME=VALUE, any number of times. */
export type NamedValues<Value> = readonly (readonly [name: string, value: Value])[];

function numberWhere(holds: (value: number) => boolean, expectation: string): Parse<number> {
  return (text) => {
    const value = text.trim() === '' ? NaN : Number(text);
    if (!Number.isFinite(value) || !holds(value)) throw new InvalidArgumentError(`Expected ${expectation}.`);
    return value;
  };
}

export const positive = numberWhere((value) => value > 0, 'a number above 0');
export const notNegative = numberWhere((value) => value >= 0, 'a number that is not negative');
export const integer = numberWhere(Number.isSafeInteger, 'a whole number');

export function whole(least: number, most = Number.MAX_SAFE_INTEGER): Parse<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return numberWhere((value) => Number.isInteger(value) && value >= least && value <= most, `a whole number ${range}`);
}

export function latePolicy(text: string): LatePolicy {
  const policy = LATE_POLICIES.find((own) => own === text);
  if (policy === undefined) throw new InvalidArgumentError(`Expected ${LATE_POLICIES.join(' or ')}.`);
  return policy;
}

/** Makes the parser of an option that may be given several times. */
export function repeatable<Value>(parse: Parse<Value>): (text: string, earlier?: Value[]) => Value[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

/** Parses an option whose values are separated by commas, or given one by one. */
export function commaList(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];
}

/** A link's bandwidth: `factor` bytes a second or, with a stream, `factor` times what that stream takes. */
export interface Bandwidth {
  readonly factor: number;
  readonly stream?: string;
}

export function bandwidth(text: string): Bandwidth {
  const [factor, ...stream] = text.split('*').map((part) => part.trim());
  const parse = numberWhere(
    (value) => value > 0 && stream.length < 2,
    'bytes a second, or a multiple of a stream such as 2*photons',
  );
  return { factor: parse(factor), stream: stream.at(0) };
}

/** Makes the parser of an option that is given as `NAME=VALUE`. */
export function named<Value>(parse: Parse<Value>): Parse<[string, Value]> {
  return (text) => {
    const [, name, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
    if (name === undefined) throw new InvalidArgumentError('Expected a name, "=" and a value.');
    return [name, parse(value)];
  };
}

export function hashes(text: string, earlier: readonly string[] = []): string[] {
  const given = commaList(text.toLowerCase(), earlier);
  if (!given.every((hash) => /^[0-9a-f]{64}$/.test(hash)))
    throw new InvalidArgumentError('Give whole hashes, of 64 digits, as "starglobe plugin show" prints them.');
  return given;
}

export function folder(text: string): string {
  if (!statSync(text, { throwIfNoEntry: false })?.isDirectory())
    throw new InvalidArgumentError('There is no such folder.');
  return resolve(text);
}

/** Parses a folder's URL, and ends it with a slash, so that it doesn't also allow a sibling whose name starts alike. */
export function folderAddress(text: string): string {
  if (!/^(?:file|https?):\/\//.test(text) || !URL.canParse(text))
    throw new InvalidArgumentError('Give an address such as file:///srv/plugins/ or https://plugins.example.org/.');
  return new URL(text).href.replace(/\/?$/, '/');
}
