import { MIMEType } from 'node:util';
import type { ReadOptions } from '../reading/read-options.js';
import { INPUT_FORMATS } from './input-formats.js';
import { isReadOption, SENTINEL_SEPARATOR, toReadOptions } from './parse-options.js';

/** The format of each media type that is read. */
export const MEDIA_TYPES: ReadonlyMap<string, string> = new Map(
  INPUT_FORMATS.flatMap(({ name, mediaType, otherMediaTypes = [] }) =>
    [mediaType, ...otherMediaTypes].map((type) => [type, name]),
  ),
);

const UNKNOWN_MEDIA_TYPE = 'application/octet-stream';

function parseMediaType(contentType: string): MIMEType {
  try {
    return new MIMEType(contentType);
  } catch {
    return new MIMEType(UNKNOWN_MEDIA_TYPE);
  }
}

/** Returns the read options among a Content-Type's parameters, whatever its media type. */
export function optionsOfParameters(contentType: string, source: string): ReadOptions {
  const entries = [...parseMediaType(contentType).params].filter(([name]) => isReadOption(name));
  return toReadOptions(entries, source);
}

/** Returns the format and read options of a Content-Type, or undefined if StarGlobe doesn't read its media type. */
export function optionsOfContentType(contentType: string, source: string): ReadOptions | undefined {
  const { essence } = parseMediaType(contentType);
  const format = MEDIA_TYPES.get(essence) ?? MEDIA_TYPES.get(essence.replace(/\/.*\+/, '/'));
  const tab: ReadOptions = essence === 'text/tab-separated-values' ? { delimiter: 'tab' } : {};
  return format === undefined ? undefined : { ...tab, ...optionsOfParameters(contentType, source), format };
}

export function contentTypeOf({ format, missing, ...parameters }: ReadOptions): string {
  const type = new MIMEType(INPUT_FORMATS.find(({ name }) => name === format)?.mediaType ?? UNKNOWN_MEDIA_TYPE);
  for (const [name, value] of Object.entries<string>(parameters)) type.params.set(name, value);
  if (missing) type.params.set('missing', missing.join(SENTINEL_SEPARATOR));
  return String(type);
}
