import { writtenName, type Field } from '#batch';
import { suggest } from '#common';
import type { PathStep } from '#plan';

/** The path to the nearest field with this name, as a hint for a query that has skipped some steps. */
function pathTo(name: string, from: readonly Field[]): string | undefined {
  const paths = new Map(from.map((field) => [field, '']));
  for (const [field, path] of paths) {
    for (const child of field.children) {
      if (child.name === name) return path + writtenName(child);
      if (!paths.has(child)) paths.set(child, `${path}${child.name}/`);
    }
  }
  return undefined;
}

/** The hint in the message about a step that finds nothing. `known` are the names that it could have had. */
export function hintFor(step: PathStep, from: readonly Field[], known: readonly string[]): string {
  const name = writtenName({ kind: step.node, name: step.name ?? '*' });
  const elsewhere = step.name === undefined ? undefined : pathTo(step.name, from);
  if (elsewhere === name) return ' It is there in another namespace.';
  if (elsewhere) return ` Did you mean ${step.anyCase ? elsewhere.replaceAll('/', '.') : `"${elsewhere}"`}?`;
  const cutOff = known.find(
    (other) => other.toLowerCase().startsWith(name.toLowerCase()) && /^\W/.test(other.slice(name.length)),
  );
  return step.anyCase && cutOff ? ` The name "${cutOff}" needs double quotes.` : suggest(name, known.filter(Boolean));
}
