import type { Delivery, Shown, Source } from '#control';

function withoutPassword(address: string): string {
  const url = new URL(address);
  url.password = '';
  return url.href;
}

export function withoutSecrets(definition: Source | Delivery): Shown {
  if (definition.type === 'postgres')
    return { ...definition, url: withoutPassword(definition.url), password: undefined };
  // A chat hook's path is its password.
  if (definition.type === 'webhook') return { ...definition, url: new URL(definition.url).origin, secret: undefined };
  if (!('brokers' in definition)) return { ...definition };
  const { login, registry } = definition;
  return {
    ...definition,
    login: login && { ...login, password: undefined },
    registry: registry && withoutPassword(registry),
  };
}
