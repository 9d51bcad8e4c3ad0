import { unscaled, type Digits } from '#batch';
import { textAt, type Texts } from './chunk.js';

/** Encodes decimals that fit their type in two's complement, as 64-bit words from the lowest. Missing ones are 0. */
export function decimalWords(texts: Texts, digits: Digits, wordsEach: number): BigUint64Array {
  const count = texts.offsets.length - 1;
  const words = new BigUint64Array(count * wordsEach);
  for (let index = 0; index < count; index++) {
    const value = unscaled(textAt(texts, index), digits) ?? 0n;
    for (let word = 0; word < wordsEach; word++) words[index * wordsEach + word] = value >> BigInt(64 * word);
  }
  return words;
}
