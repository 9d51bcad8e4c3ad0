import { readFileSync } from 'node:fs';
import { SecretKey, type SecretKeys } from '#control';
import { usageError } from '../exit.js';

const FORM = '64 hexadecimal digits, as "openssl rand -hex 32" prints them';

export const KEY_CHANGE_ADVICE = 'To change the key, give the present one as STARGLOBE_OLD_SECRET_KEY.';
export const WRONG_METASTORE_KEY = `The metastore's secrets are encrypted under another key than STARGLOBE_SECRET_KEY. ${KEY_CHANGE_ADVICE}`;

/** Parses a key. A refusal names the variable or file in `origin`, and never repeats the text. */
function parseKey(text: string, origin: string): SecretKey {
  const key = SecretKey.parse(text);
  if (!key) throw usageError(`${origin} must hold ${FORM}.`);
  return key;
}

export function readKeyFile(path: string): SecretKey {
  let text: string;
  try {
    text = readFileSync(path, 'utf8');
  } catch (error) {
    throw usageError(`The key file ${path} can't be read (${(error as NodeJS.ErrnoException).code}).`);
  }
  return parseKey(text, `The key file ${path}`);
}

/** Reads the key in the variable `name`, or in the file that the variable `name`_FILE names. */
function readKey(name: string): SecretKey | undefined {
  const text = process.env[name];
  const path = process.env[`${name}_FILE`];
  if (text && path) throw usageError(`Set only one of ${name} and ${name}_FILE.`);
  if (path) return readKeyFile(path);
  return text ? parseKey(text, name) : undefined;
}

export function givenKeys(): Partial<SecretKeys> {
  return { current: readKey('STARGLOBE_SECRET_KEY'), old: readKey('STARGLOBE_OLD_SECRET_KEY') };
}

/** Reads the keys of a cluster's role, which can't generate its own, since all roles need the same key. */
export function requireKeys(): SecretKeys {
  const { current, old } = givenKeys();
  if (!current) throw usageError(`STARGLOBE_SECRET_KEY must be set to the same key for all roles: ${FORM}.`);
  return { current, old };
}
