import { z } from 'zod';

const READERS_MAX = 1000;

export const ownerName = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}_.@+-]{0,127}$/u, "an owner's name has up to 128 letters, digits, _ . @ + and -");

const PRIVATE = 'Only its owner, its readers and admins know of it.';
const READERS = 'The other owners who may read it while it is private.';
const readers = z.array(ownerName).max(READERS_MAX);

export const privacyRequest = z
  .strictObject({ private: z.boolean().describe(PRIVATE), readers: readers.readonly().describe(READERS) })
  .partial();

/** The privacy settings as query parameters, for a request whose body is a file. */
export const privacyQuery = z
  .strictObject({
    private: z.stringbool().describe(PRIVATE),
    readers: z
      .string()
      .transform((text) => text.split(',').filter(Boolean))
      .pipe(readers)
      .describe(`${READERS} Put commas between them.`),
  })
  .partial();

export const hiddenViews = z
  .array(z.string())
  .readonly()
  .optional()
  .describe("The owner's views that this request has made private too.");
