import type { MailSettings } from '#control';
import { DoubtfulRefusal, Undeliverable } from './failures.js';

const TIMEOUTS = { connectionTimeout: 15_000, greetingTimeout: 15_000, socketTimeout: 60_000 };
const TOO_LARGE = 552;

export interface Mail {
  /** The unique part of the mail's Message-ID. */
  readonly key: string;
  readonly subject: string;
  readonly text: string;
}

/** What nodemailer adds to an error. */
export interface SmtpError extends Error {
  readonly code?: string;
  readonly response?: string;
  readonly responseCode?: number;
  readonly recipient?: string;
  readonly rejectedErrors?: readonly SmtpError[];
}

/** Returns the server's replies for the recipients whom it has not accepted, and throws if the mail itself failed. */
export async function sendMail(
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
