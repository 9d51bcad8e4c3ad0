import { labelOf, type ExportSpec, type FieldSpec, type Manifest } from '#plan';
import { printable } from '../terminal/report.js';
import { exampleQuery } from './example-query.js';

const KINDS = { function: 'A function', aggregate: 'An aggregate', operator: 'A stream operator' };

/** Escapes an author's words onto one line, so that neither Markdown, HTML nor a terminal interprets them. */
function text(words: string): string {
  return printable(words.trim().replace(/\s+/g, ' '))
    .replace(/\p{Bidi_Control}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .replace(/[\\`*_[\]<>|&~#$]|^[-+=]|(?<=^\d+)[.)]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}

function typeOf({ type, list, optional }: FieldSpec): string {
  return `${list ? 'list of ' : ''}${type}${optional ? ', optional' : ''}`;
}

function rangeOf({ min, max }: FieldSpec): string {
  if (min === undefined) return max === undefined ? '' : `at most ${max}`;
  return max === undefined ? `at least ${min}` : `${min} to ${max}`;
}

function defaultOf({ default: value }: FieldSpec): string {
  if (value === undefined) return 'must be given';
  return typeof value === 'number' ? String(value) : text(JSON.stringify(value));
}

type Column = readonly [heading: string, cell: (field: FieldSpec) => string];

function table(title: string, fields: readonly FieldSpec[], more: readonly Column[] = []): string[] {
  if (fields.length === 0) return [];
  const columns: Column[] = [
    [title, ({ name }) => `\`${name}\``],
    ['Type', typeOf],
    ['Unit', ({ unit = '' }) => text(unit)],
    ...more,
    ['Description', ({ description }) => text(description)],
  ];
  const rows = [
    columns.map(([heading]) => heading),
    columns.map(() => '---'),
    ...fields.map((field) => columns.map(([, cell]) => cell(field))),
  ];
  return [rows.map((row) => `| ${row.join(' | ')} |`).join('\n')];
}

function traitsOf({ kind, pure, splits, clock, aliases, outputs }: ExportSpec): string {
  const result = outputs.length === 1 ? 'its output as a value' : 'an element with a child for each output';
  return [
    `${KINDS[kind]}${pure ? ', declared pure' : ''}.`,
    kind !== 'operator' && `A call gives ${result}.`,
    splits && 'A large call is split into parts that run side by side.',
    clock !== undefined && `Its clock is \`${clock}\`.`,
    aliases.length > 0 && `Plans can also call it ${aliases.map(text).join(' or ')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function section(label: string, spec: ExportSpec): string[] {
  return [
    `## \`ext:${spec.name}\``,
    ...spec.description.split(/\n\s*\n/).map(text),
    traitsOf(spec),
    `\`\`\`xquery\n${exampleQuery(label, spec)}\n\`\`\``,
    ...spec.streams.flatMap(({ name, inputs }) => table(name ? `Input from \`${name}\`` : 'Input', inputs)),
    ...table('Parameter', spec.parameters, [
      ['Default', defaultOf],
      ['Range', rangeOf],
    ]),
    ...table('Output', spec.outputs),
  ];
}

/** Renders what a plugin declares as Markdown. */
export function referencePage(manifest: Manifest): string {
  const label = labelOf(manifest);
  const blocks = [
    `# ${text(label)}`,
    text(manifest.description),
    `- SDK: ${text(manifest.sdk)}\n- Hash: \`${manifest.hash}\``,
    ...manifest.exports.flatMap((spec) => section(label, spec)),
  ];
  return printable(`${blocks.filter(Boolean).join('\n\n')}\n`);
}
