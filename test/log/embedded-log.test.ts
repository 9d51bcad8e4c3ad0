import { EmbeddedLog } from '#log';
import { scratchFolder } from '../support/command.js';
import { logContract } from './contract.js';

describe('the embedded log', () => {
  const errors: unknown[] = [];
  const log = new EmbeddedLog(scratchFolder(), { onError: (error) => errors.push(error) });
  afterEach(() => expect(errors).toEqual([]));
  afterAll(() => log.close());
  logContract(() => [log, log]);
});
