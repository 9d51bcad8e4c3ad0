import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { sendProblem } from './problem.filter.js';

/** Limits the open connections to `most`. As many again are accepted, but only to be answered with 429. */
export function limitConnections(fastify: FastifyInstance, most: number): void {
  const counted = new Set<Socket>();
  fastify.server.maxConnections = 2 * most;
  fastify.server.on('connection', (socket) => {
    if (counted.size < most) counted.add(socket.once('close', () => counted.delete(socket)));
  });
  fastify.addHook('onRequest', ({ socket }, reply, done) => {
    if (counted.has(socket)) return done();
    const detail = `The gateway has its limit of ${most} open connections. Try again shortly.`;
    sendProblem(reply.header('connection', 'close'), { status: 429, detail });
  });
}
