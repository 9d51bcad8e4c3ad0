import { readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { NewerFormat } from '#common';
import { SecretKey, WrongKey } from '#control';
import { ControlCipher } from '../../apps/cli/src/cluster/control-cipher.js';
import { answersOf, RELEASES, restore, serveIn } from '../stored/support/releases.js';
import { serve } from '../support/api.js';
import { eventually, scratchFolder, starglobe } from '../support/command.js';
import { receiver } from '../support/receivers.js';
import { filesWith, SECRETS, SIGNING_SECRET, storeSecrets } from './secret-search.js';

const newKey = () => SecretKey.parse(SecretKey.generate())!;

describe('the secrets of an embedded hub', () => {
  const data = scratchFolder();
  const keyFile = join(data, 'secret.key');
  const start = (env = {}) => serve(data, ['--allow-target', '127.0.0.1'], { STARGLOBE_LOG_LEVEL: 'trace', ...env });
  const refusal = (env = {}) => starglobe(['serve', '--port', '0', '--data', data], '', env);
  let hook: Awaited<ReturnType<typeof receiver>>;

  test('are in neither its folder nor its log', async () => {
    hook = await receiver(({ path }) => [path.includes('failing') ? 503 : 204]);
    const { api, command } = await start();
    await storeSecrets(api, hook);
    const { stderr } = await command.kill('SIGTERM');
    expect(filesWith(data, ['stream(\\"guarded\\")'])).not.toEqual([]);
    expect(filesWith(data, SECRETS)).toEqual([]);
    expect(SECRETS.filter((secret) => stderr.includes(secret))).toEqual([]);
    expect(statSync(keyFile).mode & 0o777).toBe(0o600);
  });

  test('keep it from starting without their key, or with another', async () => {
    renameSync(keyFile, `${keyFile}.away`);
    expect(await refusal()).toMatchObject({ status: 1, stderr: expect.stringMatching(/their key is missing/) });
    expect(() => statSync(keyFile)).toThrow('ENOENT');
    renameSync(`${keyFile}.away`, keyFile);
    expect(await refusal({ STARGLOBE_SECRET_KEY: SecretKey.generate() })).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/encrypted under another key/),
    });
    const weak = await refusal({ STARGLOBE_SECRET_KEY: 'correct horse' });
    expect(weak).toMatchObject({ status: 2, stderr: expect.stringMatching(/64 hexadecimal digits/) });
    expect(weak.stderr).not.toContain('horse');
  });

  test('still work after a change of the key, which the old one does not outlast', async () => {
    const STARGLOBE_SECRET_KEY = SecretKey.generate();
    const STARGLOBE_OLD_SECRET_KEY = readFileSync(keyFile, 'utf8');
    const { api, command } = await start({ STARGLOBE_SECRET_KEY, STARGLOBE_OLD_SECRET_KEY });
    await api.publish('guarded', '{"n": 2}');
    const { body, headers } = await eventually(() => {
      const call = hook.calls.find(({ path, body }) => path === '/hook-path-4711' && body.includes('2'));
      expect(call).toBeDefined();
      return call!;
    });
    expect(new Webhook(SIGNING_SECRET).verify(body, headers as Record<string, string>)).toEqual({ n: 2 });
    await command.kill('SIGTERM');
    expect((await refusal()).stderr).toMatch(/encrypted under another key than that in/);
  });
});

test('the secret that a release stored unencrypted is gone from the folder once a hub has started on it', async () => {
  const release = RELEASES.find((name) => name.endsWith('migration-7'))!;
  const home = await restore(release);
  const secrets = [answersOf(release).webhookSecret];
  expect(filesWith(home, secrets).join()).toMatch(/catalogue\/base/);
  const { command } = await serveIn(home);
  expect(filesWith(home, secrets)).toEqual([]);
  expect(command.stderr).not.toContain('old copies');
});

describe('a key', () => {
  const key = newKey();

  test('refuses what has been changed in any byte, and what was encrypted for another purpose', () => {
    const bytes = key.encrypt({ password: 'x' });
    expect(key.decrypt(bytes)).toEqual({ password: 'x' });
    for (let at = 0; at < bytes.length; at++)
      expect(() => key.decrypt(Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1))).toThrow(WrongKey);
    expect(() => key.derive('other').decrypt(bytes)).toThrow(WrongKey);
    expect(() => key.decrypt(Buffer.from(bytes).fill(2, 0, 1))).toThrow(NewerFormat);
  });

  test('lets no role read the reply to another, although both have it', async () => {
    const optimizer = new ControlCipher(key);
    const peer = new ControlCipher(key);
    const reply = await optimizer.reply(peer.encryptRequest({ n: 1 }), async (request) => ({ request }));
    expect(peer.decryptReply(reply)).toEqual({ request: { n: 1 } });
    expect(() => new ControlCipher(key).decryptReply(reply)).toThrow(WrongKey);
  });

  test('is needed for a request to be answered', async () => {
    const stranger = new ControlCipher(newKey());
    const answer = jest.fn();
    const reply = await new ControlCipher(key).reply(stranger.encryptRequest({}), answer);
    expect(answer).not.toHaveBeenCalled();
    expect(() => stranger.decryptReply(reply)).toThrow('the optimizer has another key');
  });
});
