import { writtenName, type Field } from '#batch';
import { Refusal, type StreamRequest, type StreamSettings } from '#control';
import { declaredSchemaOf, type DeclaredSchema } from '#formats';
import { requireKnownPaths } from '#operators';
import { compileItemPath, compileQuery } from '#query';
import { privacyAfter } from '../../access/index.js';
import { checkMember } from '../../common/index.js';

const PATH_SETTINGS = ['key', 'timePath', 'endPath'] as const;

function schemaOf(name: string, settings: StreamRequest): DeclaredSchema | undefined {
  const member = settings.columns ? 'columns' : 'schema';
  return checkMember(member, () => declaredSchemaOf({ name, ...settings }, member));
}

/** What the request leaves out stays as it is, but columns and a schema replace each other. */
export function withChanges(before: StreamSettings, request: StreamRequest): StreamSettings {
  const isDeclared = request.columns !== undefined || request.schema !== undefined;
  return {
    ...before,
    ...request,
    ...(isDeclared && { columns: request.columns, schema: request.schema }),
    ...privacyAfter(before, request),
    retention: { ...before.retention, ...request.retention },
  };
}

export function checkSettings(name: string, settings: StreamSettings): void {
  const { timePath, endPath, tolerance, events } = settings;
  const timed =
    endPath !== undefined ? 'endPath' : tolerance !== undefined ? 'tolerance' : events === 'interval' && 'events';
  if (timed && timePath === undefined)
    throw new Refusal(400, `"${timed}" needs a "timePath", which says where an item has its time.`, { member: timed });
  const schema = schemaOf(name, settings);
  const whole = compileQuery(`stream("${name}")`);
  for (const member of PATH_SETTINGS) {
    const text = settings[member];
    if (text === undefined) continue;
    checkMember(member, () => {
      const result = compileItemPath(text);
      if (schema?.layout) requireKnownPaths({ ...whole, plan: { ...whole.plan, result } }, schema.fields, name);
    });
  }
}

function describeType({ declared = 'a record', listed, unit }: Field): string {
  return `${declared}${listed ? '[]' : ''}${unit === undefined ? '' : ` in ${unit}`}`;
}

function findLoss(before: Field, after: Field, prefix = ''): string | undefined {
  for (const old of before.children) {
    const path = prefix + writtenName(old);
    const own = after.children.find(({ kind, name }) => kind === old.kind && name === old.name);
    if (!own) return `"${path}" would be gone`;
    if (describeType({ ...own, unit: old.unit && own.unit }) !== describeType(old))
      return `"${path}" would change from ${describeType(old)} to ${describeType(own)}`;
    const loss = findLoss(old, own, `${path}/`);
    if (loss) return loss;
  }
  return undefined;
}

function findTypeConflict(name: string, before: StreamSettings, after: StreamSettings): string | undefined {
  const old = schemaOf(name, before)?.layout?.field;
  const own = schemaOf(name, after)?.layout?.field;
  if (!old)
    return own && after.key !== undefined && after.partitions > 1
      ? "types could change its keys' text, and so their partitions"
      : undefined;
  if (!own) return 'a DTD has no types';
  if (old.name !== own.name || old.xmlRoot !== own.xmlRoot) return 'its items would have another name';
  const loss = findLoss(old, own);
  return loss && `${loss}, and columns can only be added`;
}

/**
 * Refuses a change after which a query would not find the same in old and new items. Stored items keep the layout that
 * they were published in.
 */
export function checkChange(name: string, before: StreamSettings, after: StreamSettings): void {
  if (after.partitions !== before.partitions || after.key !== before.key)
    throw new Refusal(409, `The stream "${name}" exists, and a stream's partitions and key can't change.`);
  const conflict = findTypeConflict(name, before, after);
  if (conflict) throw new Refusal(409, `The stream "${name}" exists: ${conflict}. Remove it, or use another name.`);
}
