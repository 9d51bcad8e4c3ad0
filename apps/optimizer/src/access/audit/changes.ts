import { sinkTypeOf } from '#connectors';
import type { AnswerOf, AuditChange, Delivery, HiddenViews, Privacy, RequestName, RequestOf } from '#control';
import { labelOf, splitLabel } from '#plan';

/**
 * The requests that the audit log leaves out: those that change nothing, and those that gateways and peers make for
 * themselves. Any other request must be in DESCRIPTIONS, or this file doesn't compile.
 */
type Unlogged =
  | `${'get' | 'list' | 'explain'}${string}`
  | 'compile'
  | 'deliverySpecs'
  | 'exportPlan'
  | 'failedSubscriptions'
  | 'grants'
  | 'heartbeat'
  | 'locateDelivery'
  | 'members'
  | 'network'
  | 'overview'
  | 'pluginLog'
  | 'pluginPackage'
  | 'prepareDataset'
  | 'rejectsOf'
  | 'settleUnits'
  | 'sourceSpec';

export type LoggedName = Exclude<RequestName, Unlogged>;

/** Describes what a request has changed. It returns undefined if the request has turned out to change nothing. */
type Describe<Name extends LoggedName> = (request: RequestOf<Name>, answer: AnswerOf<Name>) => AuditChange | undefined;

const STATEMENT_VERBS = { created: 'create', replaced: 'replace', dropped: 'delete' };

function change(action: string, subject: string, details?: AuditChange['details']): AuditChange {
  return { action, subject, details };
}

function privacyIn(answer: Privacy & HiddenViews): AuditChange['details'] {
  const { readers, hiddenViews } = answer;
  return { private: answer.private ?? false, readers, hiddenViews };
}

/** Says where a delivery sends its results. */
function targetOf(delivery: Delivery): AuditChange['details'] {
  return { type: delivery.type, ...sinkTypeOf(delivery).target(delivery) };
}

const DESCRIPTIONS: { [Name in LoggedName]: Describe<Name> } = {
  putStream: ({ name, settings }, { isNew, hasChanged, hiddenViews }) =>
    hasChanged ? change(isNew ? 'stream.create' : 'stream.change', name, { ...settings, hiddenViews }) : undefined,
  noteStreamEnd: ({ name }) => change('stream.end', name),
  deleteStream: ({ name }) => change('stream.delete', name),
  putStatistics: ({ name, isFixed }) => change('stream.set-statistics', name, { live: !isFixed }),
  // A request that repeats an Idempotency-Key is answered with an earlier subscription, and changes nothing.
  subscribe: ({ id, request, deliver }, made) =>
    made.id !== id
      ? undefined
      : change('subscription.create', id, {
          name: request.name,
          replace: request.replace,
          private: request.private,
          query: request.query,
          retention: request.retention,
          deliver: deliver.length > 0 ? deliver.map(targetOf) : undefined,
        }),
  editSubscription: ({ id, query, retention }) => change('subscription.edit', id, { query, retention }),
  pauseSubscription: ({ id, isPaused }) => change(isPaused ? 'subscription.pause' : 'subscription.resume', id),
  unsubscribe: ({ id }) => change('subscription.delete', id),
  migrate: ({ id, peer, partition }) => change('subscription.migrate', id, { peer, partition }),
  addDelivery: ({ id, subscription, delivery }, { id: made, number }) =>
    made !== id ? undefined : change('delivery.create', subscription, { number, ...targetOf(delivery) }),
  putDelivery: ({ subscription, number, delivery }) =>
    change('delivery.change', subscription, { number, ...targetOf(delivery) }),
  orderDelivery: ({ subscription, number, action }) => change(`delivery.${action.kind}`, subscription, { number }),
  deleteDelivery: ({ subscription, number }) => change('delivery.delete', subscription, { number }),
  // A source's other settings are left out, since a login can stand in its addresses and in its SQL.
  putSource: ({ name, source: { type, stream }, privacy }, { isNew, hiddenViews }) =>
    change(isNew ? 'source.create' : 'source.change', name, { type, stream, ...privacy, hiddenViews }),
  deleteSource: ({ name }) => change('source.delete', name),
  putDataset: ({ kind, name }, answer) =>
    change(`${kind}.upload`, name, { version: answer.version, ...privacyIn(answer) }),
  setDatasetPrivacy: ({ kind, label }, answer) => change(`${kind}.change`, label, privacyIn(answer)),
  deleteDataset: ({ kind, label }) => change(`${kind}.delete`, label),
  publishPlugin: ({ privacy }, answer) => {
    if (!answer.isNew && Object.keys(privacy).length === 0) return undefined;
    const { name, version, hash, isNew } = answer;
    return change(isNew ? 'plugin.publish' : 'plugin.change', name, { version, hash, ...privacyIn(answer) });
  },
  setPluginPrivacy: ({ name }, answer) => change('plugin.change', name, privacyIn(answer)),
  deletePlugin: ({ label }) => {
    const { name, version } = splitLabel(label);
    return change('plugin.delete', name, { version });
  },
  runStatement: ({ statement }, { action, noun, name, subscription }) =>
    action === 'skipped'
      ? undefined
      : change(`${noun}.${STATEMENT_VERBS[action]}`, name, { subscription, statement: statement.text.trim() }),
  installPlan: ({ blueprint, uploads }, { id, operators }) =>
    change('plan.install', id, {
      streams: operators.map(({ stream }) => stream),
      plugins: uploads.map(({ manifest }) => labelOf(manifest)),
      deleted: blueprint.deletions.map((deletion) => deletion.id),
    }),
  deletePlan: ({ id }) => change('plan.delete', id),
  addToken: ({ grant: { id, owner, scopes, quotas, expiresAt } }) =>
    change('token.create', id, { owner, scopes, expiresAt, quotas }),
  revokeToken: ({ id }, { owner }) => change('token.revoke', id, { owner }),
  putLink: ({ from, to, bandwidth }) => change('link.change', `${from}/${to}`, { bandwidth }),
  deleteLink: ({ from, to }) => change('link.delete', `${from}/${to}`),
  putCapacity: ({ peer, capacity }) => change('peer.change', peer, { capacity }),
  drain: ({ peer }) => change('peer.drain', peer),
};

export function isLogged(name: RequestName): name is LoggedName {
  return Object.hasOwn(DESCRIPTIONS, name);
}

export function changeBy<Name extends LoggedName>(
  name: Name,
  request: RequestOf<Name>,
  answer: AnswerOf<Name>,
): AuditChange | undefined {
  return DESCRIPTIONS[name](request, answer);
}
