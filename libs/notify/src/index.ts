export { DoubtfulRefusal, nextAttemptMs, ReceiverGone, Undeliverable, type SendFailure } from './failures.js';
export { sendMail, type Mail, type SmtpError } from './mail.js';
export { postWebhook } from './webhook.js';
