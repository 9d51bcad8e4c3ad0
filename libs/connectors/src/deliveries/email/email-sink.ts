import type { EmailDelivery, MailSettings } from '#control';
import { ReceiverGone, sendMail, type SendFailure, type Mail, type SmtpError } from '#notify';
import { textWriter } from '../content/template.js';
import type { Sink, SinkContext, SinkType } from '../sink.js';
import { mayMail, whyNotMailed } from './recipients.js';

const DIGEST_RESULTS_MAX = 1000;
/** A reply whose enhanced status code says that the address is bad for good (RFC 3463). */
const NO_SUCH_ADDRESS = /^5\d\d[ -]5\.1\.(?:[1236]|10)\b/;

type NumberedMail = Mail & { readonly number?: number };

/** Sends a mail to those addresses that the operator allows and that don't have it yet. */
async function post(
  mail: Mail,
  addresses: readonly string[],
  takenBefore: readonly string[],
  settings: MailSettings | undefined,
): Promise<SendFailure | undefined> {
  if (!settings) throw new Error('the hub has no --smtp');
  const { allowed } = settings;
  const to = addresses.filter((address) => !allowed || mayMail(address, allowed));
  const barred = addresses.filter((address) => !to.includes(address) && !takenBefore.includes(address));
  const recipients = to.filter((address) => !takenBefore.includes(address));
  const replies = recipients.length > 0 ? await sendMail(mail, { to, recipients }, settings) : [];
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

/** Puts an address's domain in lower case, which is how nodemailer names a recipient in its replies. */
function normalized(address: string): string {
  return address.replace(/@[^@]*$/, (domain) => domain.toLowerCase());
}

function openSink(delivery: EmailDelivery, { spec, values }: SinkContext): Sink<NumberedMail> {
  const { label, subscription, mail: settings } = spec;
  const addresses = [...new Set(delivery.to.map(normalized))];
  const textOf = textWriter(delivery.text, values);
  const subjectOf = delivery.subject === undefined ? undefined : textWriter(delivery.subject, values);
  const mailOf = (messages: readonly NumberedMail[]): Mail => {
    const [first, ...others] = messages;
    if (others.length === 0) return first;
    return {
      key: `${first.key}-${others[others.length - 1].number}`,
      subject: subjectOf ? `${first.subject} (and ${others.length} more)` : `${label}: ${messages.length} results`,
      text: messages.map(({ number, text }) => `Result ${number}\n${text}`).join('\n\n'),
    };
  };
  return {
    messagesMax: delivery.digestSeconds === undefined ? 1 : DIGEST_RESULTS_MAX,
    digestSeconds: delivery.digestSeconds,
    write: (result) => ({
      key: result.key,
      number: result.number,
      subject: subjectOf?.(result) ?? `${label}: result ${result.number}`,
      text: textOf(result),
    }),
    writeNotice: (text, key) => ({ key, subject: `${label}: results were held back`, text }),
    send: ({ messages, takenBy = [] }) => {
      const mail = mailOf(messages);
      const text = `${mail.text}\n\n-- \nStarGlobe subscription ${subscription}\n`;
      return post({ ...mail, text }, addresses, takenBy, settings);
    },
  };
}

export const emailSink: SinkType<EmailDelivery> = {
  open: openSink,
  hosts: () => [],
  uses: ({ text, subject }) => ({ templates: { text, subject } }),
  target: ({ to }) => ({ to }),
  withoutSecrets: (delivery) => ({ ...delivery }),
};
