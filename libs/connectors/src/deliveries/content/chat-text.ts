import { cutShort, type Escape } from './template.js';

// A hook's address doesn't tell which chat is behind it, so one text has to suit Slack, Mattermost and Discord.

/** Discord refuses more. Slack splits a message at 4,000 characters, and Mattermost at 16,383. */
const CHAT_CHARACTERS_MAX = 2000;

const ZERO_WIDTH_SPACE = '\u200b';
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** The characters after which a break keeps a link or a mention from forming, also with the text that follows a value. */
const LINKING = new RegExp(
  [
    /[@#~](?!\s)/, // A user, a group or a channel.
    /\](?=[([:]|$)/, // A Markdown link, image or link definition.
    /(?<!\d):(?!\s)|:(?=\/)/, // A scheme; Mattermost needs no slashes after it.
  ]
    .map(({ source }) => source)
    .join('|'),
  'gi',
);

/** A dot that may be part of a bare host name. It gets a break on both sides, since "www." links whatever follows. */
const HOST_DOT = /\.(?![\d\s])|(?<=www\d{0,3})\./gi;

/** Matches text that ends inside a web address, after its host. */
const OPEN_ADDRESS = /https?:\/\/[^\s/?<>|()]+[/?][^\s<>|()]*$/i;

function withEntities(text: string): string {
  return text.replace(/[&<>]/g, (character) => ENTITIES[character]);
}

function withBreaks(text: string): string {
  return text.replace(HOST_DOT, `${ZERO_WIDTH_SPACE}.${ZERO_WIDTH_SPACE}`).replace(LINKING, `$&${ZERO_WIDTH_SPACE}`);
}

function percentEncoded(text: string, unsafe: RegExp): string {
  return text.replace(unsafe, (run) => Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'));
}

/** Keeps a value from making a link or a mention that the template has not asked for. */
export const escapeForChat: Escape = ({ before, isLink }) => {
  if (OPEN_ADDRESS.test(before)) return (value) => percentEncoded(value, /[^\w./-]+/g);
  // After a closing bracket, a value in parentheses would be a Markdown link's target.
  const opening = before.endsWith(']') ? ZERO_WIDTH_SPACE : '';
  return (value) => {
    const isAddress = isLink && /^https?:\/\/[\w.-]+(?::\d+)?(?:[/?#]\S*)?$/i.test(value);
    return opening + withEntities(isAddress ? percentEncoded(value, /[^\w./:?#&=%+,~-]+/g) : withBreaks(value));
  };
};

export function fitForChat(text: string): string {
  if (text.length <= CHAT_CHARACTERS_MAX) return text;
  return cutShort(text, CHAT_CHARACTERS_MAX - 1).replace(/&\w{0,3}…$/, '…');
}
