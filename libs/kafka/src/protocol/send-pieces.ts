import type Broker from 'kafkajs/src/broker';
import Encoder from 'kafkajs/src/protocol/encoder';

const LENGTH_BYTES = 4;

interface Api {
  readonly apiKey: number;
  readonly apiVersion: number;
  readonly apiName: string;
}

/** Sends a request whose body is these pieces, as they are. kafkajs would copy it three times, into ever larger buffers. */
export async function sendPieces<Answer extends { clientSideThrottleTime: number }>(
  broker: Broker,
  api: Api,
  pieces: readonly Buffer[],
  response: { decode(raw: Buffer): Promise<Answer>; parse(data: Answer): Answer },
): Promise<Answer> {
  const connection = await broker.connectionPool.getConnection();
  // A login can have a lifetime.
  if (!connection.isAuthenticated()) await connection.authenticate();
  const { socket, requestQueue, clientId } = connection;
  const correlationId = connection.nextCorrelationId();
  const encoder = new Encoder().writeInt32(0).writeInt16(api.apiKey).writeInt16(api.apiVersion);
  const head = encoder.writeInt32(correlationId).writeString(clientId).buffer;
  head.writeInt32BE(pieces.reduce((sum, { length }) => sum + length, head.length - LENGTH_BYTES));
  const sendRequest = (): void => {
    socket.cork();
    for (const piece of [head, ...pieces]) socket.write(piece);
    socket.uncork();
  };
  const { payload } = await new Promise<{ payload: Buffer }>((resolve, reject) =>
    requestQueue.push({ entry: { ...api, correlationId, resolve, reject }, expectResponse: true, sendRequest }),
  );
  const answer = await response.decode(payload);
  requestQueue.maybeThrottle(answer.clientSideThrottleTime);
  return response.parse(answer);
}
