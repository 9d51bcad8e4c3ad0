import type { Source } from '#control';
import type { SourceType } from './feed.js';
import { folderSource } from './folder/folder-feed.js';
import { kafkaSource } from './kafka-feed.js';
import { postgresSource } from './postgres-feed.js';

/** Every kind of source. A kind that is added to `Source` doesn't compile until it is listed here. */
const SOURCE_TYPES: { readonly [Own in Source as Own['type']]: SourceType<Own> } = {
  folder: folderSource,
  kafka: kafkaSource,
  postgres: postgresSource,
};

export function sourceTypeOf({ type }: Source): SourceType<Source> {
  return SOURCE_TYPES[type];
}
