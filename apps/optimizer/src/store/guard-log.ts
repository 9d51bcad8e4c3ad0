import type { Log } from '#log';
import type { Metastore } from './metastore.js';

/** Wraps the log so that it throws under the metastore's lock, where a slow broker would hold up every change. */
export function guardLog(log: Log, metastore: Metastore): Log {
  return new Proxy(log, {
    get: (_, name: keyof Log): unknown => {
      const member: unknown = Reflect.get(log, name);
      if (typeof member !== 'function') return member;
      return (...parameters: unknown[]): unknown => {
        // `plainName` asks no broker.
        if (name !== 'plainName' && metastore.isHeldByCaller)
          throw new Error(`the log's "${name}" was called under the metastore's lock`);
        return Reflect.apply(member, log, parameters);
      };
    },
  });
}
