/** A rule may be called "C:1", and its results are a stream. Names of topics and files can't have the colon. */
export const STREAM_NAME_PATTERN = /^[A-Za-z0-9][\w.:-]{0,127}$/;
export const STREAM_NAME_RULE = 'up to 128 letters, digits, "_", ".", ":" and "-", starting with a letter or digit';

/** Peers, labels, catalogues, regions, and the names in plans and scenarios. */
export const NAME_PATTERN = /^[A-Za-z0-9][\w.-]{0,127}$/;
export const NAME_RULE = 'up to 128 letters, digits, "_", "." and "-", starting with a letter or digit';
