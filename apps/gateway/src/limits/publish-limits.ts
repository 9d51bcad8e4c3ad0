import { Refusal } from '#control';
import { MEGABYTE } from '#formats';

/** The largest request, when unzipped. A request is held in memory until all of it has proved readable. */
const BODY_BYTES_MAX = 256 * MEGABYTE;
/** The most items in a request. Tiny items take far longer to parse than their bytes suggest. */
const ITEMS_MAX = 10_000_000;
/** Real items zip by a factor of some tens. Padding zips by 1,000, and would take seconds to reach the size limit. */
const EXPANSION = { factorMax: 500, fromBytes: 16 * MEGABYTE };

export function checkSize(bytes: number): void {
  if (bytes > BODY_BYTES_MAX)
    throw new Refusal(
      413,
      `A request can bring at most ${BODY_BYTES_MAX / MEGABYTE} MB. "starglobe publish" sends files of any size.`,
    );
}

export function checkExpansion(bytes: number, sentBytes: number): void {
  if (bytes > EXPANSION.fromBytes && bytes > sentBytes * EXPANSION.factorMax)
    throw new Refusal(
      413,
      `The body expands to more than ${EXPANSION.factorMax} times its size. Send it unzipped, or in smaller requests.`,
    );
}

export function checkCount(items: number): void {
  if (items > ITEMS_MAX)
    throw new Refusal(
      413,
      `A request can bring at most ${ITEMS_MAX} items. "starglobe publish" sends files of any size.`,
    );
}
