/** Streams, peers, labels, and the ids in plans. */
export const NAME_PATTERN = /^[A-Za-z0-9][\w.-]{0,127}$/;
export const NAME_RULE = 'up to 128 letters, digits, "_", "." and "-", starting with a letter or digit';
