import type { Parser } from '../../reading/parser.js';
import type { ReadOptions } from '../../reading/read-options.js';
import { XmlParser } from '../xml/xml-parser.js';
import { VotableParser } from './votable-parser.js';

/** Reads XML, or a VOTable if the root turns out to be one. */
export function createXmlParser(options: ReadOptions, itemName?: string): Parser {
  const xml = new XmlParser((root) => root === itemName || options.item === 'root');
  let chosen: Parser = xml;
  return {
    get schema() {
      return chosen.schema;
    },
    get packetExtension() {
      return chosen.packetExtension;
    },
    parse(page) {
      const done = chosen.parse(page);
      if (chosen !== xml || !xml.hasFoundVotable) return done;
      chosen = new VotableParser(options);
      return chosen.parse(page);
    },
    frame: (items) => chosen.frame(items),
  };
}
