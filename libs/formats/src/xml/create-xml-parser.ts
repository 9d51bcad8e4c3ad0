import type { Parser } from '../parser.js';
import type { ReadOptions } from '../read-options.js';
import { VotableParser } from '../votable/votable-parser.js';
import { XmlParser } from './xml-parser.js';

export function createXmlParser(options: ReadOptions): Parser {
  return options.format === 'votable' ? new VotableParser(options) : new XmlParser();
}
