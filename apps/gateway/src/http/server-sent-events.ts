import type { FastifyReply } from 'fastify';

/** Formats a server-sent event. `heading` is its first line, such as "event: end" or "id: 7". */
export function event(heading: string, data: string): string {
  const lines = data.replace(/\n$/, '').split(/\r\n?|\n/);
  return `${heading}\n${lines.map((line) => `data: ${line}\n`).join('')}\n`;
}

/** Takes a response over from Fastify, and sends its headers, so that its body can be written bit by bit. */
export function startStreaming(reply: FastifyReply, mediaType: string): void {
  const response = reply.hijack().raw;
  response.writeHead(200, {
    'content-type': mediaType,
    'cache-control': 'no-store',
    'x-accel-buffering': 'no',
    'x-content-type-options': 'nosniff',
    'content-security-policy': 'sandbox',
  });
  response.flushHeaders();
}
