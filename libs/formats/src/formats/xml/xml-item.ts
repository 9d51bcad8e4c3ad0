import type { SaxesAttributeNS, SaxesTagNS } from 'saxes';
import { TEXT_TOKENS, type BatchBuilder, type Label, type Token } from '#batch';
import { TokenCache } from '../../reading/token-cache.js';

const XMLNS = 'http://www.w3.org/2000/xmlns/';

export const BLANK = /^[ \t\r\n]*$/;

/** An item may span pages, so its nodes are kept as events until it is whole. */
type Event = 'close' | { readonly token: Token; readonly text?: string };

/** Collects the nodes of one item from saxes' events. */
export class XmlItem {
  #events: Event[] = [];
  readonly #tokens = new TokenCache();
  #text = '';
  #isInLeaf = false;
  #hasAttributes = false;
  /** The number of elements and values so far. */
  size = 0;

  get hasTooManyNames(): boolean {
    return this.#tokens.hasTooManyNames;
  }

  /** `xmlRoot` is given for the item's own element. */
  open(tag: SaxesTagNS, xmlRoot?: string): void {
    this.#endMixedText();
    this.#events.push({ token: this.#token(tag, { kind: 'element', name: tag.local, xmlRoot }) });
    this.#isInLeaf = true;
    this.#hasAttributes = false;
    this.size++;
    for (const attribute of Object.values<SaxesAttributeNS>(tag.attributes)) {
      if (attribute.uri === XMLNS) continue;
      this.#events.push({
        token: this.#token(attribute, { kind: 'attribute', name: attribute.local, type: 'untyped' }),
        text: attribute.value,
      });
      this.#hasAttributes = true;
      this.size++;
    }
  }

  text(text: string): void {
    this.#text += text;
  }

  close(tag: SaxesTagNS): void {
    // `<en/>` is a missing value, whereas `<Param value="1"/>` has no place for one.
    if (this.#isInLeaf && !(tag.isSelfClosing && this.#hasAttributes)) this.#endText();
    else this.#endMixedText();
    this.#events.push('close');
    this.#isInLeaf = false;
  }

  moveTo(builder: BatchBuilder): void {
    for (const event of this.#events) {
      if (event === 'close') builder.close();
      else if (event.text === undefined) builder.open(event.token);
      else builder.value(event.token, event.text);
    }
    this.#events = [];
    this.size = 0;
    this.#tokens.startItem();
  }

  #endText(): void {
    this.#events.push({ token: TEXT_TOKENS.untyped, text: this.#text });
    this.#text = '';
  }

  #endMixedText(): void {
    if (BLANK.test(this.#text)) this.#text = '';
    else this.#endText();
  }

  #token({ name, prefix, uri }: SaxesTagNS | SaxesAttributeNS, label: Label): Token {
    const mark = label.kind === 'attribute' ? '@' : label.xmlRoot === undefined ? '' : '/';
    const key = mark === '' && uri === '' ? name : `${mark}${name} ${uri}`;
    return this.#tokens.get(key, () => ({ ...label, prefix: prefix || undefined, uri: uri || undefined }));
  }
}
