import type { LogReader } from '#log';
import type { SandboxSettings } from '#sandbox';
import { serveParent } from '#threads';
import { GATEWAY_ERRORS } from '../worker/protocol.js';
import { backtest } from './backtest.js';
import { withQueryContext } from './query-context.js';
import { explainItem } from './why.js';
import type { EvidenceWorker } from './worker-protocol.js';

serveParent<LogReader, SandboxSettings>(GATEWAY_ERRORS, (log, sandbox): EvidenceWorker => ({
  backtest: (packed, request, progress) =>
    withQueryContext(packed, log, sandbox, (context) => backtest(context, request, progress)),
  why: (packed, request) => withQueryContext(packed, log, sandbox, (context) => explainItem(context, request)),
}));
