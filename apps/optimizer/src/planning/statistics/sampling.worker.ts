import { NewerFormat } from '#common';
import { serveParent } from '#threads';
import { recordSummaries } from './record-summaries.js';

serveParent([NewerFormat], () => recordSummaries);
