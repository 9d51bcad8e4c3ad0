import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import PostalMime, { type Email } from 'postal-mime';
import { SMTPServer } from 'smtp-server';
import { eventually } from './command.js';

const closers: (() => void)[] = [];
afterAll(() => closers.forEach((close) => close()));

export interface Call {
  path: string;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
  body: string;
  atMs: number;
}

/** A status, with headers and a body; undefined leaves the call unanswered. */
type Answer = [status: number, headers?: Record<string, string>, body?: string] | undefined;

/** An HTTP server on loopback that keeps its calls. */
export async function receiver(
  answer: (call: Call, calls: Call[]) => Answer | Promise<Answer> = () => [204],
  host = '127.0.0.1',
) {
  const calls: Call[] = [];
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return;
    calls.push({ path: request.url!, headers: request.headers, bytes, body: bytes.toString(), atMs: Date.now() });
    const [status, headers, body] = (await answer(calls.at(-1)!, calls)) ?? [];
    if (status) response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, host), 'listening');
  closers.push(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  const gets = (count: number) => eventually(() => (expect(calls.length).toBeGreaterThanOrEqual(count), calls));
  return { url: `http://${host}:${port}`, port, calls, gets };
}

/**
 * An SMTP server on loopback. It refuses the address "nobody", and mail while `isBusy`. `replies` has its refusals, such
 * as "450 greylisted", by a recipient's address or a mail's subject.
 */
export async function mailbox(user: string, password: string) {
  const replies = new Map<string | undefined, string>();
  const box = { url: '', isBusy: false, replies, mails: [] as (Email & { recipients: string[] })[] };
  const refusal = (responseCode: number, text: string) => Object.assign(new Error(text), { responseCode });
  const refusalFor = (key: string | undefined) => {
    const reply = replies.get(key);
    return reply === undefined ? null : refusal(Number(reply.slice(0, 3)), reply.slice(4));
  };
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth: (login, _, done) =>
      login.username === user && login.password === password ? done(null, { user }) : done(refusal(535, 'unknown')),
    onRcptTo: ({ address }, _, done) =>
      done(address.startsWith('nobody@') ? refusal(550, 'no such user') : refusalFor(address)),
    onData: async (stream, { envelope }, done) => {
      const mail = await PostalMime.parse(await buffer(stream));
      if (box.isBusy) return done(refusal(451, 'try later'));
      if (replies.has(mail.subject)) return done(refusalFor(mail.subject));
      box.mails.push({ ...mail, recipients: envelope.rcptTo.map(({ address }) => address) });
      done();
    },
  }).on('error', () => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  closers.push(() => server.close());
  box.url = `smtp://${user}:${password}@127.0.0.1:${(server.server.address() as AddressInfo).port}`;
  return box;
}
