import type { SourceDefinition } from '#control';
import type { SourceType } from './feed.js';
import { folderSource } from './folder/folder-feed.js';
import { kafkaSource } from './kafka/kafka-feed.js';
import { postgresSource } from './postgres/postgres-feed.js';

/** Every kind of source. A kind that is added to `SourceDefinition` doesn't compile until it is listed here. */
const SOURCE_TYPES: { readonly [Own in SourceDefinition as Own['type']]: SourceType<Own> } = {
  folder: folderSource,
  kafka: kafkaSource,
  postgres: postgresSource,
};

export function sourceTypeOf({ type }: SourceDefinition): SourceType<SourceDefinition> {
  return SOURCE_TYPES[type];
}
