import { suggest } from '#common';
import { hasScope, owns, Refusal, requireOwner, requirePublisher, type Caller, type StreamInfo } from '#control';
import { publicIdOf, readersOf, type Snapshot, type StreamRow } from '../../store/index.js';
import { USED_BY_OTHERS, viewOf } from './view.js';

export function noSuchStream(name: string, { streams }: Pick<Snapshot, 'streams'>): string {
  return `There is no stream "${name}".${suggest(name, streams.keys())}`;
}

export function refuseIfRead(name: string, snapshot: Snapshot, view: Snapshot): void {
  if (readersOf(snapshot, name).length === 0) return;
  const id = readersOf(view, name).at(0)?.id;
  if (id === undefined) throw new Refusal(409, `The stream "${name}" ${USED_BY_OTHERS}`);
  const output = [...view.streams.values()].find(({ producer }) => producer === id);
  const reader = publicIdOf(id, snapshot) + (output ? `, which writes "${output.name}"` : '');
  throw new Refusal(409, `The stream "${name}" still has subscriptions, such as ${reader}. Remove them first.`);
}

export function findStream(name: string, snapshot: Snapshot): StreamRow {
  const stream = snapshot.streams.get(name);
  if (!stream) throw new Refusal(404, noSuchStream(name, snapshot));
  return stream;
}

/** Finds a stream for a caller who may publish to it. That caller need not be allowed to read it. */
export function findWritable(name: string, snapshot: Snapshot, caller: Caller): StreamRow {
  requirePublisher(caller, name);
  const stream = snapshot.streams.get(name);
  if (stream && (!stream.producer || owns(caller, stream.settings.owner))) return stream;
  if (!hasScope(caller, 'read')) throw new Refusal(404, `There is no stream "${name}".`);
  return findStream(name, viewOf(snapshot, caller));
}

export function findOwned(name: string, snapshot: Snapshot, caller: Caller): StreamRow {
  const stream = findWritable(name, snapshot, caller);
  requireOwner(caller, stream.settings.owner, `The stream "${name}"`);
  return stream;
}

export function streamInfoOf({ name, topic, settings, producer }: StreamRow, snapshot: Snapshot): StreamInfo {
  return { name, topic, ...settings, producer: producer === null ? undefined : publicIdOf(producer, snapshot) };
}

export function refuseIfDerived(stream: StreamRow | undefined, consequence: string): void {
  if (stream?.producer)
    throw new Refusal(409, `The stream "${stream.name}" is written by a plan or a named subscription, ${consequence}.`);
}
