import type { ReactNode } from 'react';
import { api } from '../api/client.js';
import type { PluginAnswer, PluginField, LogAnswer } from '../api/types.js';
import { useResource } from '../hub/use-resource.js';
import { formatCount, formatTime, pluginLabel } from '../ui/format.js';
import { Badge, Card, Code, Facts, Table, ProblemNotice } from '../ui/parts.js';
import { readersOf } from '../ui/readers.js';

function typeOf({ type, list, optional, unit, min, max, default: value }: PluginField): string {
  return [
    list ? `list of ${type}` : type,
    unit,
    optional && 'optional',
    min !== undefined && `≥ ${min}`,
    max !== undefined && `≤ ${max}`,
    value !== undefined && `by default ${JSON.stringify(value)}`,
  ]
    .filter(Boolean)
    .join(', ');
}

function Fields({ title, fields }: { readonly title: string; readonly fields: readonly PluginField[] }): ReactNode {
  if (fields.length === 0) return undefined;
  const columns = {
    [title]: ({ name }: PluginField) => <code>{name}</code>,
    Type: typeOf,
    Description: ({ description }: PluginField) => description,
  };
  return <Table label={title} entries={fields} columns={columns} />;
}

function Export({ spec }: { readonly spec: PluginAnswer['exports'][number] }): ReactNode {
  const { name, kind, pure, description, streams, parameters, outputs } = spec;
  const operands = streams.flatMap((stream) =>
    kind === 'operator' ? `stream("${stream.name || 'items'}")` : stream.inputs.map((input) => input.name),
  );
  const call = [...operands, ...parameters.map((field) => `${field.name} := ${JSON.stringify(field.default) ?? '…'}`)];
  return (
    <article className="stack">
      <h3>
        ext:{name} <Badge word={kind} /> {pure && <Badge word="pure" />}
      </h3>
      {description.split(/\n\s*\n/).map((paragraph, i) => (
        <p key={i}>{paragraph}</p>
      ))}
      <Code text={`ext:${name}(${call.join(', ')})`} />
      {streams.map((stream) => (
        <Fields key={stream.name} title={stream.name ? `Input from ${stream.name}` : 'Input'} fields={stream.inputs} />
      ))}
      <Fields title="Parameter" fields={parameters} />
      <Fields title="Output" fields={outputs} />
    </article>
  );
}

function Log({ label }: { readonly label: string }): ReactNode {
  const { answer, problem } = useResource<LogAnswer>(api`plugins/${label}/log`);
  const lines = answer?.lines.map(({ time, peer, kind, text }) => `${formatTime(time)} peer ${peer} ${kind}: ${text}`);
  return (
    <Card title={`Log of ${label}`}>
      <ProblemNotice problem={problem} />
      {lines?.length ? (
        <Code text={lines.toReversed().join('\n')} />
      ) : (
        <p className="muted">It has logged nothing. What it logs or throws shows here, newest first.</p>
      )}
    </Card>
  );
}

export function PluginPage({ plugin }: { readonly plugin: PluginAnswer }): ReactNode {
  const { description, publisher, publishedAt, subscriptions, hash, exports } = plugin;
  const label = pluginLabel(plugin);
  return (
    <div className="stack">
      <Log label={label} />
      <Card title={label} className="reference">
        <p>{description}</p>
        <Facts
          facts={{
            Published: `${formatTime(publishedAt)}, by ${publisher}`,
            'Open to': readersOf(plugin),
            Subscriptions: formatCount(subscriptions),
            Hash: <code>{hash}</code>,
            'To pin it': <code>declare namespace ext = "plugin:{label}";</code>,
          }}
        />
        {exports.map((spec) => (
          <Export key={spec.name} spec={spec} />
        ))}
      </Card>
    </div>
  );
}
