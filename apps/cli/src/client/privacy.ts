import type { HiddenViews, Privacy } from '#control';
import { say } from '../terminal/report.js';

export interface PrivacyOptions extends Privacy {
  readonly public?: boolean;
}

/** Naming readers makes a thing private. */
export function privacyOf(options: PrivacyOptions): Privacy {
  const { readers } = options;
  return { private: options.public ? false : readers ? true : options.private, readers };
}

/** As a route takes it whose body is a file. */
export function privacyParameters(options: PrivacyOptions): Record<string, string> {
  const given = Object.entries(privacyOf(options)).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [name, String(value)]));
}

export function audienceOf({ private: isPrivate, readers = [] }: Privacy): string {
  return isPrivate ? ['its owner', ...readers].join(', ') : 'all';
}

export function reportHiddenViews({ hiddenViews }: HiddenViews): void {
  if (hiddenViews)
    say(`These views of it are now private too: ${hiddenViews.join(', ')}. "stream set" opens one again.`);
}

/** `subject` starts the sentence. */
export function reportAudience(subject: string, answer: Privacy & HiddenViews): void {
  say(`${subject} is open to ${audienceOf(answer)}.`);
  reportHiddenViews(answer);
}
