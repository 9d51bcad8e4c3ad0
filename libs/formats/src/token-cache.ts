import { Token, type Label } from '#batch';

const TOKENS_MAX = 10_000;

/** Gives a name the same token each time, which spares the builder its look-ups. */
export class TokenCache {
  readonly #tokens = new Map<string, Token>();

  get(key: string, label: () => Label): Token {
    let token = this.#tokens.get(key);
    if (token === undefined) {
      if (this.#tokens.size >= TOKENS_MAX) this.#tokens.clear();
      token = new Token(label());
      this.#tokens.set(key, token);
    }
    return token;
  }
}
