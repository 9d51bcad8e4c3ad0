import type { ReadOptions } from '../read-options.js';
import { XmlParser } from '../xml/xml-parser.js';

export class VotableParser extends XmlParser {
  constructor(readonly options: ReadOptions) {
    super();
  }
}
