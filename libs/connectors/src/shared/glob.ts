import { RE2JS } from 're2js';

/** Returns a test of whether a name fits a pattern, in which `*` stands for any characters. */
export function matcherOf(glob: string): (name: string) => boolean {
  const parts = glob.split('*').map((part) => RE2JS.quote(part));
  const pattern = RE2JS.compile(parts.join('.*'), RE2JS.DOTALL);
  return (name) => pattern.matches(name);
}
