import type { DeliverySpec, EmailDelivery, MailSettings } from '#control';
import type { ValueReader } from '../value-reader.js';
import { DoubtfulRefusal, ReceiverGone, Undeliverable, type Failure, type Outlet, type Result } from './outlet.js';
import { mayMail, whyNotMailed } from './recipients.js';
import { textWriter } from './template.js';

const DIGEST_RESULTS_MAX = 1000;
const TIMEOUTS = { connectionTimeout: 15_000, greetingTimeout: 15_000, socketTimeout: 60_000 };
const TOO_LARGE = 552;
/** A reply whose enhanced status code says that the address is bad for good (RFC 3463). */
const NO_SUCH_ADDRESS = /^5\d\d[ -]5\.1\.(?:[1236]|10)\b/;

interface Mail extends Pick<Result, 'key'> {
  readonly subject: string;
  readonly text: string;
}

type Letter = Mail & { readonly number?: number };

/** What nodemailer adds to an error. */
interface SmtpError extends Error {
  readonly code?: string;
  readonly response?: string;
  readonly responseCode?: number;
  readonly recipient?: string;
  readonly rejectedErrors?: readonly SmtpError[];
}

/** Returns the server's replies for the recipients whom it has not accepted, and throws if the mail itself failed. */
async function submit(
  { key, subject, text }: Mail,
  { to, recipients }: Record<'to' | 'recipients', string[]>,
  { url, from }: MailSettings,
): Promise<readonly SmtpError[]> {
  const { createTransport } = await import('nodemailer');
  const transport = createTransport({ url, ...TIMEOUTS, disableFileAccess: true, disableUrlAccess: true });
  try {
    const { rejectedErrors = [] } = await transport.sendMail({
      from,
      to,
      envelope: { from, to: recipients },
      subject,
      text,
      messageId: `<${key}@starglobe.invalid>`,
      headers: { 'Auto-Submitted': 'auto-generated' },
    });
    return rejectedErrors;
  } catch (error) {
    const { code, responseCode = 0, message, rejectedErrors } = error as SmtpError;
    if (rejectedErrors?.length === recipients.length) return rejectedErrors;
    const reason = `the mail was not taken (${message})`;
    if (responseCode === TOO_LARGE) throw new Undeliverable(reason);
    throw code === 'EMESSAGE' && responseCode >= 500 ? new DoubtfulRefusal(reason) : new Error(reason);
  } finally {
    transport.close();
  }
}

/** Mails those of the addresses that are allowed and don't have the mail yet. */
async function post(
  mail: Mail,
  addresses: readonly string[],
  takenBefore: readonly string[],
  settings: MailSettings | undefined,
): Promise<Failure | undefined> {
  if (!settings) throw new Error('the hub has no --smtp');
  const { allowed } = settings;
  const to = addresses.filter((address) => !allowed || mayMail(address, allowed));
  const barred = addresses.filter((address) => !to.includes(address) && !takenBefore.includes(address));
  const recipients = to.filter((address) => !takenBefore.includes(address));
  const replies = recipients.length > 0 ? await submit(mail, { to, recipients }, settings) : [];
  if (replies.length + barred.length === 0) return undefined;

  const reason = [
    ...replies.map(({ recipient, response }) => `the mail server has refused ${recipient} (${response})`),
    ...barred.map(whyNotMailed),
  ].join('; ');
  const replyFor = (address: string): SmtpError | undefined => replies.find(({ recipient }) => recipient === address);
  const takenBy = [...takenBefore, ...recipients.filter((address) => !replyFor(address))];
  const deferred = recipients.filter((address) => replyFor(address)?.response?.startsWith('4'));
  if (takenBy.length > 0) return { reason, takenBy, deferred };
  const isGone = addresses.every((address) => NO_SUCH_ADDRESS.test(replyFor(address)?.response ?? ''));
  throw isGone ? new ReceiverGone(reason) : new Error(reason);
}

/** The form in which nodemailer names a recipient: a domain has no case. */
function normalized(address: string): string {
  return address.replace(/@[^@]*$/, (domain) => domain.toLowerCase());
}

export function emailOutlet(
  delivery: EmailDelivery,
  { label, subscription, mail: settings }: DeliverySpec,
  values: ValueReader,
): Outlet<Letter> {
  const addresses = [...new Set(delivery.to.map(normalized))];
  const textOf = textWriter(delivery.text, values);
  const subjectOf = delivery.subject === undefined ? undefined : textWriter(delivery.subject, values);
  const mailOf = (letters: readonly Letter[]): Mail => {
    const [first] = letters;
    if (letters.length === 1) return first;
    return {
      key: `${first.key}-${letters[letters.length - 1].number}`,
      subject: subjectOf ? `${first.subject} (and ${letters.length - 1} more)` : `${label}: ${letters.length} results`,
      text: letters.map(({ number, text }) => `Result ${number}\n${text}`).join('\n\n'),
    };
  };
  return {
    lettersMax: delivery.digestSeconds === undefined ? 1 : DIGEST_RESULTS_MAX,
    write: (result) => ({
      key: result.key,
      number: result.number,
      subject: subjectOf?.(result) ?? `${label}: result ${result.number}`,
      text: textOf(result),
    }),
    writeNotice: (text, key) => ({ key, subject: `${label}: results were held back`, text }),
    send: ({ letters, takenBy = [] }) => {
      const mail = mailOf(letters);
      const text = `${mail.text}\n\n-- \nStarGlobe subscription ${subscription}\n`;
      return post({ ...mail, text }, addresses, takenBy, settings);
    },
  };
}
