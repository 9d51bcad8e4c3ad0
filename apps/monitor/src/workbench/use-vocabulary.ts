import { useState } from 'react';
import { api, ask, askAll } from '../api/client.js';
import type { DatasetAnswer, DescriptionAnswer, PluginAnswer } from '../api/types.js';
import { useHub } from '../hub/hub.js';
import { useResource } from '../hub/use-resource.js';
import type { Vocabulary } from './completion.js';

const FRESH_SECONDS = 20;

/** Caches the streams' descriptions. Each reads thousands of items, so it can't be fetched for each keystroke. */
function describer(): Vocabulary['describe'] {
  const cache = new Map<string, Promise<DescriptionAnswer | undefined>>();
  return (stream) => {
    const description =
      cache.get(stream) ?? ask<DescriptionAnswer>(api`streams/${stream}/description`).catch(() => undefined);
    if (!cache.has(stream)) setTimeout(() => cache.delete(stream), 1000 * FRESH_SECONDS);
    cache.set(stream, description);
    return description;
  };
}

export function useVocabulary(): Vocabulary {
  const [describe] = useState(describer);
  const plugins = useResource(api`plugins`, FRESH_SECONDS, askAll<PluginAnswer>).answer ?? [];
  const streams = useHub().overview.streams.map(({ name }) => name);
  const catalogs =
    useResource(api`catalogs`, FRESH_SECONDS, askAll<DatasetAnswer>).answer?.map(({ name }) => name) ?? [];
  const regions = useResource(api`regions`, FRESH_SECONDS, askAll<DatasetAnswer>).answer?.map(({ name }) => name) ?? [];
  const operators = plugins.flatMap(({ exports }) => exports.map(({ name }) => `ext:${name}`));
  return { streams, catalogs, regions, operators, describe };
}
