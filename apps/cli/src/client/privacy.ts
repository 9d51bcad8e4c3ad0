import type { HiddenViews, Privacy } from '#control';
import { say } from '../terminal/report.js';

export interface PrivacyOptions extends Privacy {
  readonly public?: boolean;
}

/** The privacy that the options ask for. Naming readers makes a thing private. */
export function privacyOf(options: PrivacyOptions): Privacy {
  const { readers } = options;
  return { private: options.public ? false : readers ? true : options.private, readers };
}

/** The privacy as query parameters, for the routes whose body is a file. */
export function privacyParameters(options: PrivacyOptions): Record<string, string> {
  const given = Object.entries(privacyOf(options)).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [name, String(value)]));
}

export function describeReaders({ private: isPrivate, readers = [] }: Privacy): string {
  return isPrivate ? ['its owner', ...readers].join(', ') : 'all';
}

export function reportHiddenViews({ hiddenViews }: HiddenViews): void {
  if (hiddenViews)
    say(`These views of it are now private too: ${hiddenViews.join(', ')}. "stream set" opens one again.`);
}

/** Says who may read something. `subject` is the start of the sentence, such as "The stream". */
export function reportReaders(subject: string, answer: Privacy & HiddenViews): void {
  say(`${subject} is open to ${describeReaders(answer)}.`);
  reportHiddenViews(answer);
}
