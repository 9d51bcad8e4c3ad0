export const NAMESPACES = 'xmlns="urn:streamglobe.in.tum.de/pdc" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"';

/** `rest` is what follows its <add>, such as sub-plans. */
export function plan(id: string, peer: string | number, operators: string | string[], rest = '') {
  const added = [operators].flat().join('\n');
  return `<plan id="${id}" atPeer="${peer}" ${NAMESPACES}>\n${added && `<add>\n${added}\n</add>\n`}${rest}</plan>\n`;
}

/** `reads` are ids with spaces between them; one that starts with "#" is a <streamreference>. */
export function operator(type: string, id: string, reads: string, attributes = '', body = '') {
  const dependencies = reads
    .split(' ')
    .map((name) => (name.startsWith('#') ? `<streamreference id="${name.slice(1)}"/>` : `<stream id="${name}"/>`));
  return `<streamoperator id="${id}" xsi:type="${type}StreamoperatorType" ${attributes}>
    <dependencies>${dependencies.join('')}</dependencies>${body}</streamoperator>`;
}

export const forward = (id: string, reads: string) => operator('builtIn', id, reads, 'name="forward"');

export const query = (id: string, reads: string, text: string, more = '') =>
  operator('query', id, reads, '', `<source><![CDATA[${text}]]></source>${more}`);

export const hop = (id: string, reads: string, name: string, step: number) =>
  operator('hop', id, reads, '', `<blocktag>${name}</blocktag><step>${step}</step>`);

/** Each as "NAME SELECT" or "NAME SELECT POSITION". */
function variables(mappings: string[]) {
  return mappings
    .map((mapping) => mapping.split(' '))
    .map(([name, select, at]) => `<variable name="${name}" select="${select}"${at ? ` position="${at}"` : ''}/>`)
    .join('');
}

export const inputs = (id: string, ...mappings: string[]) =>
  `<inputstreamdata id="${id}">${variables(mappings)}</inputstreamdata>`;

export const outputs = (...mappings: string[]) => `<outputstreamdata>${variables(mappings)}</outputstreamdata>`;

export const parameters = (values: Record<string, string | number>) =>
  Object.entries(values)
    .map(([key, value]) => `<parameter><key>${key}</key><value>${value}</value></parameter>`)
    .join('');

export const deletion = (...ids: string[]) =>
  `<delete>${ids.map((id) => `<streamoperator id="${id}"/>`).join('')}</delete>`;
