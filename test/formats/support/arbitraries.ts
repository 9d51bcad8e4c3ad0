import fc from 'fast-check';

export const SEED = 1054;

/** Small sizes cut characters and markup apart; large ones leave whole items to the fast paths. */
export const chunkSizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 13, max: 600 })), {
  minLength: 1,
  maxLength: 5,
});

export function madeOf(pieces: readonly string[], maxLength = 4): fc.Arbitrary<string> {
  return fc.array(fc.constantFrom(...pieces), { maxLength }).map((chosen) => chosen.join(''));
}

export const anyText = fc.oneof(
  madeOf([...'ab1.-+=@#,;|"\'<>&\\ \t\r\n\0é星🔭\ufffe\u2028', ']]>', 'null', 'NaN', '007', '1e5', 'INF']),
  fc.string({ unit: 'binary', maxLength: 4 }),
);

/** Picks from a few kinds of item, so that shapes repeat while values differ. */
export function repeating<T>(kind: fc.Arbitrary<fc.Arbitrary<T>>): fc.Arbitrary<T[]> {
  return fc
    .array(kind, { minLength: 1, maxLength: 3 })
    .chain((kinds) => fc.array(fc.oneof(...kinds), { maxLength: 25, size: 'max' }));
}

export function joined(parts: readonly (string | fc.Arbitrary<string>)[]): fc.Arbitrary<string> {
  return fc
    .tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part)))
    .map((texts) => texts.join(''));
}

/** The bytes cut off, or with a few of them replaced, dropped or added. */
export function damaged(
  document: fc.Arbitrary<string | Buffer>,
  insertions: readonly (string | Buffer)[],
): fc.Arbitrary<Buffer> {
  const place = fc.noBias(fc.nat(9999));
  return fc
    .tuple(document, place, fc.constantFrom(0, 0, 1, 1, 3, Infinity), fc.constantFrom('', ...insertions))
    .map(([content, share, dropped, inserted]) => {
      const bytes = Buffer.from(content);
      const at = Math.floor((bytes.length * share) / 10_000);
      return Buffer.concat([bytes.subarray(0, at), Buffer.from(inserted), bytes.subarray(at + dropped)]);
    });
}
