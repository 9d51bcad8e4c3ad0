import type { DeliverySpec, EmailDelivery } from '#control';
import type { ValueReader } from '../value-reader.js';
import { Undeliverable, type Outlet, type Result } from './outlet.js';
import { textWriter } from './template.js';

const DIGEST_RESULTS_MAX = 1000;
const TIMEOUTS = { connectionTimeout: 15_000, greetingTimeout: 15_000, socketTimeout: 60_000 };
const TOO_LARGE = 552;

interface Letter extends Pick<Result, 'key' | 'number'> {
  readonly subject: string;
  readonly text: string;
}

export function emailOutlet(
  delivery: EmailDelivery,
  { label, subscription, mail }: DeliverySpec,
  values: ValueReader,
): Outlet<Letter> {
  const textOf = textWriter(delivery.text, values);
  const subjectOf = delivery.subject === undefined ? undefined : textWriter(delivery.subject, values);
  const post = async (subject: string, text: string, key: string): Promise<string[]> => {
    if (!mail) throw new Error('the hub has no --smtp');
    const { createTransport } = await import('nodemailer');
    const transport = createTransport({ url: mail.url, ...TIMEOUTS, disableFileAccess: true, disableUrlAccess: true });
    try {
      const { rejected } = await transport.sendMail({
        from: mail.from,
        to: [...delivery.to],
        subject,
        text: `${text}\n\n-- \nStarGlobe subscription ${subscription}\n`,
        messageId: `<${key}@starglobe.invalid>`,
        headers: { 'Auto-Submitted': 'auto-generated' },
      });
      return rejected.map((address) => `the mail server has refused ${address}`);
    } catch (error) {
      const { responseCode, message } = error as Error & { responseCode?: number };
      throw new (responseCode === TOO_LARGE ? Undeliverable : Error)(`the mail was not taken (${message})`);
    } finally {
      transport.close();
    }
  };
  return {
    lettersMax: delivery.digestSeconds === undefined ? 1 : DIGEST_RESULTS_MAX,
    write: (result) => ({
      key: result.key,
      number: result.number,
      subject: subjectOf?.(result) ?? `${label}: result ${result.number}`,
      text: textOf(result),
    }),
    send: (letters) => {
      const [first, last] = [letters[0], letters[letters.length - 1]];
      if (letters.length === 1) return post(first.subject, first.text, first.key);
      return post(
        subjectOf ? `${first.subject} (and ${letters.length - 1} more)` : `${label}: ${letters.length} results`,
        letters.map(({ number, text }) => `Result ${number}\n${text}`).join('\n\n'),
        `${first.key}-${last.number}`,
      );
    },
    notify: (text, key) => post(`${label}: results were held back`, text, key),
  };
}
