import { NewerFormat } from '#plan';
import { serveParent } from '#threads';
import { recordSummaries } from './record-summaries.js';

serveParent([NewerFormat], () => recordSummaries);
