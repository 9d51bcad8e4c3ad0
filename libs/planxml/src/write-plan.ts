/** Where a subscription's query runs, and where its results go from there. */
interface Route {
  readonly id: string;
  readonly query: string;
  readonly streams: readonly string[];
  readonly functions: readonly { readonly name: string; readonly codebase: string }[];
  /** The query's peer, and then those that its results pass. */
  readonly peers: readonly string[];
  /** Notes on what the plan's elements can't express. */
  readonly comments: readonly string[];
}

const NAMESPACES = 'xmlns="urn:streamglobe.in.tum.de/pdc" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#13;' };
/** Matches a character that XML has no way to hold. */
export const UNWRITABLE = /[^\t\n\r -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/u;

/** Escapes text for XML, and doubles each "@" that could start a placeholder. */
function escaped(text: string): string {
  return text.replace(/@(?=@|[A-Za-z][\w.-]*@)/g, '@@').replace(/[&<>\r]/g, (character) => ENTITIES[character]);
}

function comment(text: string): string {
  return `<!-- ${text.replace(/-(?=-)/g, '- ').replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, ' ')} -->`;
}

function nested(open: string, lines: readonly string[]): string[] {
  return [`<${open}>`, ...lines.map((line) => `  ${line}`), `</${open.split(' ')[0]}>`];
}

/**
 * Writes a plan that runs the query on the same peer, and carries its results over the same peers. Only the query and
 * the comments are escaped, since all other values are names.
 */
export function writePlan({ id, query, streams, functions, peers, comments }: Route): string {
  const last = peers.length - 1;
  const idAt = (index: number): string => (index === last ? `query-${id}` : `stream-${id}-${index + 1}`);
  const operatorAt = (index: number): string[] => {
    const own = `streamoperator id="operator-${id}-${index + 1}"`;
    if (index > 0) {
      const name = index === last ? 'display' : 'forward';
      const dependencies = nested('dependencies', [`<streamreference id="${idAt(index - 1)}"/>`]);
      return nested(`${own} xsi:type="builtInStreamoperatorType" name="${name}"`, dependencies);
    }
    const inputs = streams.map((stream) => `<stream id="${stream}"/>`);
    return nested(`${own} xsi:type="queryStreamoperatorType"`, [
      ...comments.map(comment),
      ...nested('dependencies', inputs),
      `<source>${escaped(query)}</source>`,
      ...functions.map(({ name, codebase }) => `<userdefinedfunction name="${name}" codebase="${codebase}"/>`),
    ]);
  };
  const planAt = (index: number): string[] =>
    nested(`plan atPeer="${peers[index]}" id="${idAt(index)}"${index === last ? ` ${NAMESPACES}` : ''}`, [
      ...nested('add', operatorAt(index)),
      ...(index > 0 ? planAt(index - 1) : []),
    ]);
  return `<?xml version="1.0" encoding="UTF-8"?>\n${planAt(last).join('\n')}\n`;
}
