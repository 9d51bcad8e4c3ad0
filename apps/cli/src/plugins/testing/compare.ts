import { stringifyExactly } from './exact-json.js';

const SHOWN_CHARACTERS_MAX = 400;

interface Difference {
  readonly path: readonly string[];
  readonly expected: unknown;
  readonly actual: unknown;
}

function isNumeric(value: unknown): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
}

function isNested(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

function isEmptyList(value: unknown): boolean {
  return Array.isArray(value) && value.length === 0;
}

function findDifference(expected: unknown, actual: unknown, tolerance: number): Difference | undefined {
  if (isNested(expected) && isNested(actual) && Array.isArray(expected) === Array.isArray(actual)) {
    for (const key of new Set([...Object.keys(expected), ...Object.keys(actual)])) {
      // A case may leave out a field that is a list without members.
      if (!Array.isArray(expected) && !(key in expected) && isEmptyList(actual[key])) continue;
      const inner = findDifference(expected[key], actual[key], tolerance);
      if (inner) return { ...inner, path: [Array.isArray(expected) ? `[${key}]` : `.${key}`, ...inner.path] };
    }
    return undefined;
  }
  const isClose =
    isNumeric(expected) &&
    isNumeric(actual) &&
    Math.abs(
      typeof expected === 'bigint' && typeof actual === 'bigint'
        ? Number(expected - actual)
        : Number(expected) - Number(actual),
    ) <= tolerance;
  return isClose || expected === actual ? undefined : { path: [], expected, actual };
}

function shown(value: unknown): string {
  const json = value === undefined ? 'nothing' : stringifyExactly(value);
  return json.length > SHOWN_CHARACTERS_MAX ? `${json.slice(0, SHOWN_CHARACTERS_MAX)}…` : json;
}

/** Returns lines that show the first result that differs, or no lines if all results agree. */
export function compareResults(expected: readonly unknown[], actual: readonly unknown[], tolerance: number): string[] {
  for (let i = 0; i < Math.max(expected.length, actual.length); i++) {
    const difference = findDifference(expected[i], actual[i], tolerance);
    if (!difference) continue;
    const place = difference.path.join('').slice(1);
    return [
      ...(expected.length === actual.length
        ? []
        : [`The number of results is ${actual.length}, not ${expected.length}.`]),
      `Result ${i + 1} differs${place && `: ${place} is ${shown(difference.actual)}, not ${shown(difference.expected)}`}.`,
      `expected: ${shown(expected[i])}`,
      `actual:   ${shown(actual[i])}`,
    ];
  }
  return [];
}

/** Each warning must contain one of the expected texts, and each of those must be in a warning. */
export function compareWarnings(expected: readonly string[], actual: readonly string[]): string[] {
  return [
    ...actual
      .filter((warning) => !expected.some((part) => warning.includes(part)))
      .map((warning) => `Unexpected warning: ${warning}`),
    ...expected
      .filter((part) => !actual.some((warning) => warning.includes(part)))
      .map((part) => `No warning has ${JSON.stringify(part)}.`),
  ];
}
