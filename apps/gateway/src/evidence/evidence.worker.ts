import type { LogReader } from '#log';
import type { SandboxSettings } from '#sandbox';
import { serveParent } from '#threads';
import { backtest } from './backtest.js';
import { withQueryContext } from './query-context.js';
import { explainItem } from './why.js';
import { EVIDENCE_ERRORS, type EvidenceWorker } from './worker-protocol.js';

serveParent<LogReader, SandboxSettings>(EVIDENCE_ERRORS, (log, sandbox): EvidenceWorker => ({
  backtest: (packed, request, progress) =>
    withQueryContext(packed, log, sandbox, (context) => backtest(context, request, progress)),
  why: (packed, request) => withQueryContext(packed, log, sandbox, (context) => explainItem(context, request)),
}));
