import { createHmac, randomBytes } from 'node:crypto';
import { newSecret, SECRET_PATTERN } from '#connectors';
import { signatureHeaders } from '../../libs/connectors/src/deliveries/webhook/signature.js';

test('a webhook is signed as in the test vector of Standard Webhooks', () => {
  const id = 'msg_p5jXN8AQM9LWM0D4loKWxJek';
  const body = Buffer.from('{"test": 2432232314}');
  expect(signatureHeaders('whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw', id, body, new Date(1_614_265_330_999))).toEqual({
    'webhook-id': id,
    'webhook-timestamp': '1614265330',
    'webhook-signature': 'v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=',
  });
});

test.each([
  ['that the hub has made', newSecret()],
  ['without its padding', `whsec_${randomBytes(32).toString('base64').replace('=', '')}`],
  ['with a character left over', `whsec_${'B'.repeat(33)}`],
])('a body that is no text is signed byte for byte, with a secret %s', (_, secret) => {
  const body = Buffer.from([0x4f, 0x62, 0x6a, 0x01, 0xff, 0xfe, 0x80, 0x00]);
  const headers = signatureHeaders(secret, 'id', body);
  const hmac = createHmac('sha256', Buffer.from(secret.slice('whsec_'.length), 'base64'));
  hmac.update(`id.${headers['webhook-timestamp']}.`).update(body);
  expect(secret).toMatch(SECRET_PATTERN);
  expect(headers['webhook-signature']).toBe(`v1,${hmac.digest('base64')}`);
  expect(Number(headers['webhook-timestamp'])).toBeCloseTo(Date.now() / 1000, -3);
});
