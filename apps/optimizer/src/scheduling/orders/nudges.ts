import { asyncScheduler, catchError, EMPTY, mergeMap, throttleTime, type Observable } from 'rxjs';
import { NUDGE_PATTERN, type Transport } from '#control';
import type { Metastore } from '../../store/index.js';

const NUDGE_GAP_MS = 50;

/** Tells all peers of each change of the metastore, which saves them the wait for their next heartbeat. */
export function nudgePeers({ changes }: Metastore, transport: Transport): Observable<unknown> {
  return changes.pipe(
    throttleTime(NUDGE_GAP_MS, asyncScheduler, { leading: true, trailing: true }),
    mergeMap(() => transport.emit(NUDGE_PATTERN, {}).pipe(catchError(() => EMPTY))),
  );
}
