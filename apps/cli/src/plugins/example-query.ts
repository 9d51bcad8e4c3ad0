import type { ExportSpec, FieldSpec } from '#plan';

/** The declaration that binds `ext:` to one plugin, whatever the others export. `label` is NAME or NAME@VERSION. */
export function namespaceDeclaration(label: string): string {
  return `declare namespace ext = "plugin:${label}";`;
}

function sampleOf({ type, min = -Infinity, max = Infinity }: FieldSpec): string {
  if (type === 'string') return '"text"';
  if (type === 'boolean') return 'true()';
  if (type === 'integer') return String(Math.min(Math.max(1, Math.ceil(min)), Math.floor(max)));
  return String(Math.min(Math.max(1, min), max));
}

/** Builds a query that calls an export. It has only names and numbers, and none of the plugin author's prose. */
export function exampleQuery(label: string, { name, kind, streams, parameters }: ExportSpec): string {
  const constants = parameters
    .filter((own) => own.default === undefined)
    .map((own) => `${own.name} := ${sampleOf(own)}`);
  const call = (given: readonly string[]): string => `ext:${name}(${[...given, ...constants].join(', ')})`;
  const paths = (variable: string): string[] =>
    streams[0].inputs.map((input) => (input.type === 'item' ? variable : `${variable}/${input.name}`));
  const mappings = streams.flatMap((stream) =>
    stream.inputs
      .filter(({ optional, type }) => !optional && type !== 'item')
      .map((input) => `${streams.length > 1 ? `${stream.name}.` : ''}${input.name} := ${input.name}`),
  );
  const body = {
    function: `for $item in stream("items")\nreturn ${call(paths('$item'))}`,
    aggregate: `for $window in stream("items") |count 1000|\nreturn ${call(paths('$window'))}`,
    operator: `for $result in ${call([...streams.map((stream) => `stream("${stream.name}")`), ...mappings])}\nreturn $result`,
  };
  return `${namespaceDeclaration(label)}\n${body[kind]}`;
}
