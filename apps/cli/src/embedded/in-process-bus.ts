import {
  ClientProxy,
  Server,
  type CustomTransportStrategy,
  type ReadPacket,
  type WritePacket,
} from '@nestjs/microservices';

/** Messages are copied through JSON, so that they arrive as they would over Kafka. */
function copy<Message>(message: Message): Message {
  return JSON.parse(JSON.stringify(message)) as Message;
}

class InProcessServer extends Server implements CustomTransportStrategy {
  constructor(private readonly listening: Set<InProcessServer>) {
    super();
  }

  listen(done: () => void): void {
    this.listening.add(this);
    done();
  }

  close(): void {
    this.listening.delete(this);
  }

  on(): void {}

  unwrap<Inner>(): Inner {
    return this.listening as Inner;
  }

  receive({ pattern, data }: ReadPacket<object>, reply?: (packet: WritePacket) => void): void {
    const handled = this.getHandlers().get(pattern as string)?.(copy(data));
    if (handled) this.send(this.transformToObservable(handled), (packet) => reply?.(copy(packet)));
  }
}

/** A Nest transport for roles that share a process. */
export class InProcessBus extends ClientProxy {
  readonly #servers = new Set<InProcessServer>();

  createServer(): CustomTransportStrategy {
    return new InProcessServer(this.#servers);
  }

  connect(): Promise<void> {
    return Promise.resolve();
  }

  close(): void {}

  unwrap<Inner>(): Inner {
    return this.#servers as Inner;
  }

  protected publish(packet: ReadPacket<object>, reply: (packet: WritePacket) => void): () => void {
    for (const server of this.#servers) server.receive(packet, reply);
    return () => {};
  }

  protected dispatchEvent<Result>(packet: ReadPacket<object>): Promise<Result> {
    for (const server of this.#servers) server.receive(packet);
    return Promise.resolve(undefined as Result);
  }
}
