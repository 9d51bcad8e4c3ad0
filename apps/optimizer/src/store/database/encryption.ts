import type { Logger } from 'pino';
import type { DataSource, EntityManager, ValueTransformer } from 'typeorm';
import { WrongKey, type SecretKey, type SecretKeys, type SubscriptionRequest } from '#control';
import { DeliveryRow, SourceRow, SubscriptionRow } from '../entities.js';
import { eraseOldCopies } from './erase-old-copies.js';

/** Turns a value into what is stored, or back. */
type Conversion = (value: unknown) => unknown;

interface SecretColumn {
  readonly entity: typeof SourceRow | typeof DeliveryRow | typeof SubscriptionRow;
  readonly name: string;
  /** Converts the secret part of one of the column's values. */
  readonly convert: (value: unknown, conversion: Conversion) => unknown;
}

function convertFailureWebhook(value: unknown, conversion: Conversion): unknown {
  const request = value as SubscriptionRequest;
  return request.failureWebhook === undefined
    ? request
    : { ...request, failureWebhook: conversion(request.failureWebhook) };
}

/** A definition is encrypted whole, since a login can stand in any of its addresses and in its SQL. */
const SECRET_COLUMNS: readonly SecretColumn[] = [
  { entity: SourceRow, name: 'definition', convert: (value, conversion) => conversion(value) },
  { entity: DeliveryRow, name: 'definition', convert: (value, conversion) => conversion(value) },
  { entity: SubscriptionRow, name: 'request', convert: convertFailureWebhook },
];

/** `to` encrypts a value as base64, and `from` decrypts it. */
interface Cipher {
  readonly to: Conversion;
  readonly from: Conversion;
}

const UNENCRYPTED: Cipher = { to: (value) => value, from: (value) => value };

function cipherOf(key: SecretKey): Cipher {
  const own = key.derive('catalogue');
  return {
    to: (value) => own.encrypt(value).toString('base64'),
    from: (text) => own.decrypt(Buffer.from(text as string, 'base64')),
  };
}

function opens(cipher: Cipher, keyCheck: string): boolean {
  try {
    cipher.from(keyCheck);
    return true;
  } catch (error) {
    if (error instanceof WrongKey) return false;
    throw error;
  }
}

async function reencrypt(manager: EntityManager, before: Cipher, after: Cipher): Promise<void> {
  for (const { entity, name, convert } of SECRET_COLUMNS) {
    const { tableName, primaryColumns } = manager.connection.getMetadata(entity);
    const primary = primaryColumns[0].databaseName;
    const rows = await manager.query<{ id: string; value: unknown }[]>(
      `SELECT ${primary} AS id, ${name} AS value FROM ${tableName}`,
    );
    for (const { id, value } of rows) {
      const converted = convert(value, (secret) => after.to(before.from(secret)));
      const update = `UPDATE ${tableName} SET ${name} = $1 WHERE ${primary} = $2`;
      if (converted !== value) await manager.query(update, [JSON.stringify(converted), id]);
    }
  }
}

/** Encrypts all stored secrets under the current key, in one transaction, unless they are already. */
async function adoptKey(database: DataSource, current: Cipher, old: Cipher | undefined): Promise<void> {
  const [{ keyCheck }] = await database.query<{ keyCheck: string | null }[]>(
    'SELECT key_check AS "keyCheck" FROM encryption',
  );
  if (keyCheck !== null && opens(current, keyCheck)) return;
  const before = keyCheck === null ? UNENCRYPTED : old && opens(old, keyCheck) && old;
  if (!before) throw new WrongKey('its secrets are encrypted under another key');
  await database.transaction(async (manager) => {
    await reencrypt(manager, before, current);
    // A key is often changed because it has leaked, so what was encrypted under it must be erased too.
    await manager.query(
      'UPDATE encryption SET has_old_copies = has_old_copies OR key_check IS NOT NULL, key_check = $1',
      [current.to(null)],
    );
  });
}

function transformerOf({ convert }: SecretColumn, { to, from }: Cipher): ValueTransformer {
  // TypeORM also calls these for a row that leaves the column out.
  return {
    to: (value: unknown) => value && convert(value, to),
    from: (value: unknown) => value && convert(value, from),
  };
}

/**
 * Makes this database encrypt secrets as they are written, and decrypt them as they are read. Secrets that are stored
 * unencrypted or under the old key are encrypted first. Throws WrongKey if neither key is the metastore's.
 */
export async function encryptSecrets(database: DataSource, keys: SecretKeys, logger: Logger): Promise<void> {
  const current = cipherOf(keys.current);
  await adoptKey(database, current, keys.old && cipherOf(keys.old));
  const tables = SECRET_COLUMNS.map(({ entity }) => database.getMetadata(entity).tableName);
  await eraseOldCopies(database, tables, logger);
  // An entity's decorators hold for the whole process, but these metadata are this database's own.
  for (const secret of SECRET_COLUMNS)
    for (const column of database.getMetadata(secret.entity).findColumnsWithPropertyPath(secret.name))
      column.transformer = transformerOf(secret, current);
}
