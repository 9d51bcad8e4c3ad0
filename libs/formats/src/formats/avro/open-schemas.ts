import { statSync } from 'node:fs';
import { InputError } from '../../reading/input-error.js';
import { SchemaFolder } from './schema-folder.js';
import { SchemaRegistry } from './schema-registry.js';
import type { SchemaSource } from './schema-source.js';

/** Opens a folder of schemas or a registry's address. It must come from the user or operator, never from a request. */
export function openSchemas(location: string): SchemaSource {
  const source = 'schemas';
  if (location.includes('://')) {
    const address = URL.parse(location);
    if (address && /^https?:$/.test(address.protocol)) return new SchemaRegistry(address);
    throw new InputError("a registry's address looks like https://HOST or https://USER:PASSWORD@HOST.", { source });
  }
  if (statSync(location, { throwIfNoEntry: false })?.isDirectory()) return new SchemaFolder(location);
  throw new InputError(`"${location}" is neither a folder nor an http(s) address.`, { source });
}
