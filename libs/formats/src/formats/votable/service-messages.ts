import { VotableError, type Attributes } from './votable-markup.js';

const QUOTED_CHARACTERS_MAX = 500;

function report(said: string, status = ''): string {
  const quoted = said.replace(/\s+/g, ' ').trim().slice(0, QUOTED_CHARACTERS_MAX);
  return `the service reports an error${status}${quoted ? `: ${quoted}` : '.'}`;
}

/** Reads the INFO elements in which a service says how a query went. */
export class ServiceMessages {
  /** The first INFO named Error, which a cone search has instead of a status. It may also stand beside rows. */
  complaint: string | undefined;
  #open: Attributes | undefined;
  #text = '';

  open(attributes: Attributes): void {
    this.#open = attributes;
    this.#text = '';
  }

  text(text: string): void {
    if (this.#open) this.#text += text;
  }

  /** Throws if the query failed, and returns a warning if its result is incomplete. */
  close(): string | undefined {
    const { name, ID, value = '' } = this.#open ?? {};
    this.#open = undefined;
    const subject = (name ?? ID)?.toUpperCase();
    if (subject === 'ERROR') this.complaint ??= report(`${value} ${this.#text}`);
    const status = subject === 'QUERY_STATUS' ? value.trim().toUpperCase() : undefined;
    if (status === 'ERROR') throw new VotableError(report(this.#text, ' (QUERY_STATUS is ERROR)'));
    return status === 'OVERFLOW' ? 'the service left out rows past its limit (QUERY_STATUS is OVERFLOW).' : undefined;
  }
}
