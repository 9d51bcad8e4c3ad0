import type { ExportSpec, FieldSpec, Manifest, PluginHost, PluginTuple } from '#plan';

const field = (name: string, more: Partial<FieldSpec> = {}): FieldSpec => ({
  name,
  type: 'number',
  description: '',
  ...more,
});

function spec(name: string, given: FieldSpec[], made: FieldSpec[], more: Partial<ExportSpec> = {}): ExportSpec {
  const streams = [{ name: '', inputs: given }];
  const rest = { description: '', aliases: [], pure: true, splits: false, parameters: [] };
  return { name, kind: 'function', streams, outputs: made, ...rest, ...more };
}

const KIT: Manifest = {
  name: 'kit',
  version: '2.0.0',
  description: '',
  sdk: '^1.0.0',
  hash: 'new',
  exports: [
    spec('scale', [field('x')], [field('y')], {
      aliases: ['org.example.Scale'],
      parameters: [
        field('by', { min: 0, max: 10 }),
        field('cuts', { type: 'integer', list: true, default: [1] }),
        field('label', { type: 'string', default: '' }),
        field('loud', { type: 'boolean', default: false }),
      ],
    }),
    spec('mirror', [field('v', { list: true })], [field('w', { list: true }), field('n')]),
    spec('odd', [field('x')], [field('is', { type: 'boolean' })]),
    spec('mean', [field('x')], [field('y')], { kind: 'aggregate' }),
  ],
};
export const library = () => [KIT, { ...KIT, version: '1.0.0', hash: 'old' }];

/** Stands in for the sandbox, which the tests with a hub use. */
export const host: PluginHost = {
  map({ signature, parameters: [by] }, rows) {
    const call = ([x]: PluginTuple): PluginTuple => {
      if (Array.isArray(x)) return [x.toReversed(), x.length];
      return [signature.name === 'odd' ? Number(x) % 2 === 1 : Number(x) * Number(by)];
    };
    return Promise.resolve(rows.map((row) => [{ kind: 'write', values: call(row) }]));
  },
  open: () => {
    throw new Error('all of the kit is pure');
  },
};
