import { withoutSecrets } from '#connectors';
import type { Delivery, SourceDefinition } from '#control';

const login = { mechanism: 'plain', username: 'ann', password: 'hidden' } as const;
const kafka = { type: 'kafka', stream: 's', brokers: ['b:9092'], topics: ['t'], from: 'now', tls: true } as const;

test.each<[string, SourceDefinition | Delivery, object]>([
  [
    'a Kafka source',
    { ...kafka, login, registry: 'https://ann:hidden@registry.example/' },
    { ...kafka, login: { mechanism: 'plain', username: 'ann' }, registry: 'https://ann@registry.example/' },
  ],
  [
    'a Postgres source',
    { type: 'postgres', stream: 's', url: 'postgres://ann:hidden@db.example/sky', password: 'hidden', pollSeconds: 1 },
    { type: 'postgres', stream: 's', url: 'postgres://ann@db.example/sky', pollSeconds: 1 },
  ],
  [
    'a webhook',
    { type: 'webhook', url: 'https://chat.example/hooks/hidden', secret: 'hidden', format: 'slack' },
    { type: 'webhook', url: 'https://chat.example', format: 'slack' },
  ],
  ['a delivery to Kafka', { type: 'kafka', topic: 't', format: 'json' }, { type: 'kafka', topic: 't', format: 'json' }],
])('%s is shown without its secrets', (_, definition, shown) => {
  expect(withoutSecrets(definition)).toEqual(shown);
});
