import type { TagDefinition } from 'js-yaml';

/** The library is loaded on first use, to keep the command quick to start. */
function library(): typeof import('js-yaml') {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require('js-yaml') as typeof import('js-yaml');
}

/** Parses YAML. Scalars stay text, so that a column may be named `1` or `no`, and tags are ignored. */
export function parseYaml(text: string, fail: (reason: string, lineIndex: number) => never): unknown {
  const { FAILSAFE_SCHEMA, load, mapTag, nullCoreTag, seqTag, strTag, YAMLException } = library();
  const anyTag = [strTag, seqTag, mapTag].map(
    (tag) => ({ ...tag, tagName: '', matchByTagPrefix: true }) as TagDefinition,
  );
  try {
    return load(text, { schema: FAILSAFE_SCHEMA.withTags(nullCoreTag, anyTag), json: true });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    return fail(error.reason, error.mark?.line ?? 0);
  }
}

export function formatYaml(value: unknown): string {
  return library().dump(value, { flowLevel: 2, forceQuotes: true, quoteStyle: 'double', lineWidth: -1 });
}
