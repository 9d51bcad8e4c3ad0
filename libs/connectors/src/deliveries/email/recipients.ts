import { matcherOf } from '../../shared/glob.js';

/** Whether the operator's list has the address or its domain. In an entry, `*` stands for any characters. */
export function mayMail(address: string, allowed: readonly string[]): boolean {
  return allowed.some((entry) =>
    matcherOf((entry.includes('@') ? entry : `*@${entry}`).toLowerCase())(address.toLowerCase()),
  );
}

/** The reason to give for an address that `mayMail` refuses. */
export function whyNotMailed(address: string): string {
  const domain = address.slice(address.lastIndexOf('@') + 1);
  return `this hub may not mail ${address}; its operator can allow that with --allow-mail ${domain}`;
}
