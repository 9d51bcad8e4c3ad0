import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Controller, Get, Param, Res } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Refusal } from '#control';

const PAGE = 'index.html';
const MEDIA_TYPES = new Map([
  [PAGE, 'text/html; charset=utf-8'],
  ['main.js', 'text/javascript; charset=utf-8'],
  ['main.css', 'text/css; charset=utf-8'],
  ['icon.svg', 'image/svg+xml'],
  ['licenses.txt', 'text/plain; charset=utf-8'],
]);

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-cache',
};

/** Serves the monitor's files. They hold nothing about the hub, so they need no token. */
@ApiExcludeController()
@Controller()
export class PageController {
  @Get()
  page(@Res() reply: FastifyReply): Promise<void> {
    return this.file(PAGE, reply);
  }

  @Get('monitor/:file')
  async file(@Param('file') name: string, @Res() reply: FastifyReply): Promise<void> {
    const type = MEDIA_TYPES.get(name);
    if (type === undefined) throw new Refusal(404, 'The monitor has no such file.');
    const bytes = await readFile(join(dirname(require.resolve('#monitor-page')), name));
    const etag = `"${createHash('sha256').update(bytes).digest('base64url')}"`;
    reply.headers({ ...HEADERS, etag });
    await (reply.request.headers['if-none-match'] === etag ? reply.status(304).send() : reply.type(type).send(bytes));
  }
}
