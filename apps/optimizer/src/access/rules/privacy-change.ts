import type { EntityManager } from 'typeorm';
import { suggest } from '#common';
import { isAdmin, Refusal, type Caller, type Privacy } from '#control';
import { StreamRow, type Snapshot } from '../../store/index.js';
import { inputsOf, resourceKeyOf, resourceOfStream, type Resource } from './resources.js';

/** Applies a request's privacy. What it leaves out stays, except that opening to all empties the list of readers. */
export function privacyAfter(before: Privacy, request: Privacy): Privacy {
  const kept = request.private === false ? undefined : before.readers;
  return { private: request.private ?? before.private, readers: request.readers ?? kept };
}

/** Refuses a name that has never had a token as a misspelling, since whoever got that name later would be let in. */
export function requireKnownOwner(name: string, member: string, caller: Caller, { tokens }: Snapshot): void {
  const owners = tokens.map(({ definition }) => definition.owner);
  if (owners.includes(name)) return;
  // Only admins may list the owners.
  const hint = isAdmin(caller) ? suggest(name, owners) : '';
  throw new Refusal(400, `"${member}": no token has been made for "${name}".${hint}`, { member });
}

export function checkPrivacy(before: Privacy, after: Privacy, caller: Caller, snapshot: Snapshot): void {
  const { readers = [] } = after;
  if (readers.length > 0 && !after.private)
    throw new Refusal(400, '"readers" needs "private", since all may read what is not private.', { member: 'readers' });
  for (const reader of readers)
    if (!before.readers?.includes(reader)) requireKnownOwner(reader, 'readers', caller, snapshot);
}

/** The views that a resource's owner has made of it, directly or through further views of their own. */
function ownViewsOf(resource: Resource, snapshot: Snapshot): StreamRow[] {
  const views = [...snapshot.streams.values()]
    .filter(({ producer, settings }) => producer && settings.owner === resource.owner)
    .map((row) => ({ row, view: resourceOfStream(row) }))
    .map(({ row, view }) => ({ row, key: resourceKeyOf(view), inputs: inputsOf(view, snapshot).map(resourceKeyOf) }));
  const reached = new Set([resourceKeyOf(resource)]);
  const found = new Set<StreamRow>();
  for (const input of reached) {
    for (const { row, key } of views.filter(({ inputs }) => inputs.includes(input))) {
      reached.add(key);
      found.add(row);
    }
  }
  return [...found];
}

/**
 * The views to hide when a resource becomes private, with their new settings. Other owners' views follow the resource's
 * privacy by themselves, but for the views of its own owner only their own settings count. For that reason, views are
 * also hidden when a private resource gets a new owner.
 */
export function viewsToHide(before: Resource, after: Resource, snapshot: Snapshot): StreamRow[] {
  if (!after.private || (before.private && before.owner === after.owner)) return [];
  return ownViewsOf(after, snapshot).flatMap((view) => {
    const { private: wasPrivate, readers = [] } = view.settings;
    const kept = readers.filter((reader) => after.readers?.includes(reader));
    if (wasPrivate && kept.length === readers.length) return [];
    return { ...view, settings: { ...view.settings, private: true, readers: kept } };
  });
}

export async function hideViews(manager: EntityManager, views: readonly StreamRow[]): Promise<void> {
  for (const { name, settings } of views) await manager.update(StreamRow, { name }, { settings });
}

/** The `hiddenViews` of an answer, which is left out if there are none. */
export function hiddenViewNames(views: readonly StreamRow[]): string[] | undefined {
  return views.length > 0 ? views.map(({ name }) => name).sort() : undefined;
}
