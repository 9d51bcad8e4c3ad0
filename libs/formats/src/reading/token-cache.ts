import { Token, type Label } from '#batch';
import { INPUT_LIMITS } from '../limits.js';

const TOKENS_MAX = 10_000;

export const TOO_MANY_NAMES = `has more than ${INPUT_LIMITS.namesPerItem} different names`;

/** Gives a name the same token each time, which spares the builder its look-ups. It also counts an item's names. */
export class TokenCache {
  readonly #tokens = new Map<string, Token>();
  readonly #newInItem = new Set<string>();

  get hasTooManyNames(): boolean {
    return this.#newInItem.size > INPUT_LIMITS.namesPerItem;
  }

  startItem(): void {
    if (this.#newInItem.size > 0) this.#newInItem.clear();
  }

  get(key: string, label: () => Label): Token {
    let token = this.#tokens.get(key);
    if (token === undefined) {
      if (this.#tokens.size >= TOKENS_MAX) this.#tokens.clear();
      token = new Token(label());
      this.#tokens.set(key, token);
      this.#newInItem.add(key);
    }
    return token;
  }
}
