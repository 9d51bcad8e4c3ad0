import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { send } from './client.js';

/** The hub says something at least every 15 s, so a longer silence means that the connection is dead. */
const SILENCE_MS_MAX = 20_000;
const RETRY_MS = 1000;

/** Reads server-sent events until the response ends. Unlike EventSource, it can send a token and tell a refusal. */
export async function readEvents(
  path: string,
  stop: AbortSignal,
  onEvent: (event: EventSourceMessage) => void,
): Promise<void> {
  const silence = new AbortController();
  const watch = (): number => window.setTimeout(() => silence.abort(), SILENCE_MS_MAX);
  let timer = watch();
  try {
    const signal = AbortSignal.any([stop, silence.signal]);
    const { body } = await send(path, { signal, headers: { accept: 'text/event-stream' } });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    const parser = createParser({ onEvent });
    for (let chunk; (chunk = (await reader?.read())?.value) !== undefined && !stop.aborted;) {
      clearTimeout(timer);
      timer = watch();
      parser.feed(chunk);
    }
  } finally {
    clearTimeout(timer);
  }
}

export function waitToRetry(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}
