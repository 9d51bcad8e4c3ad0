import type { Log } from '#log';
import type { Metastore } from './metastore.js';

/** The log as the optimizer gets it. It throws if it is called under the catalogue's lock, where a slow broker would hold up every change. */
export function guardLog(log: Log, metastore: Metastore): Log {
  return new Proxy(log, {
    get: (_, name: keyof Log): unknown => {
      const member: unknown = Reflect.get(log, name);
      if (typeof member !== 'function') return member;
      return (...parameters: unknown[]): unknown => {
        // That one asks no broker.
        if (name !== 'plainName' && metastore.isHeldByCaller)
          throw new Error(`the log's "${name}" was called under the catalogue's lock`);
        return Reflect.apply(member, log, parameters);
      };
    },
  });
}
