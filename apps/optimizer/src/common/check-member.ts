import { Refusal } from '#control';
import { InputError } from '#formats';
import { QueryError } from '#plan';

/** Runs a step that parses a member of a request, and turns a fault in that text into a 400 that points at it. */
export function checkMember<Result>(member: string, step: () => Result, opening = ''): Result {
  try {
    return step();
  } catch (error) {
    if (error instanceof QueryError) throw new Refusal(400, opening + error.message, { ...error.place, member });
    if (error instanceof InputError)
      throw new Refusal(400, opening + error.message, { line: error.place.line, member });
    throw error;
  }
}
