/** Matches VizieR's comments that announce a table or a column. A spreadsheet may have changed their tabs. */
const ANNOUNCEMENT = /^#(Table|Column)[\t;|,]([^\t;|,]*)/;

interface Announcement {
  readonly kind: 'Table' | 'Column';
  readonly name: string;
  readonly ucd?: string;
}

export function readAnnouncement(line: string): Announcement | undefined {
  const [, kind, name] = ANNOUNCEMENT.exec(line) ?? [];
  if (kind !== 'Table' && kind !== 'Column') return undefined;
  return { kind, name: name.trim(), ucd: /\[ucd=([^[\]]+)\]/.exec(line)?.[1] };
}

/** Reads a table's name and its columns' UCDs from the text above its header. */
export function readAnnouncements(
  text: string,
  names: readonly string[],
): { title?: string; ucds: (string | undefined)[] } {
  const all = text.split(/[\r\n]/).flatMap((line) => readAnnouncement(line) ?? []);
  const last = all.findLastIndex(({ kind }) => kind === 'Table');
  const ucds = new Map(all.slice(last + 1).map(({ name, ucd }) => [name, ucd]));
  return { title: all[last]?.name, ucds: names.map((name) => ucds.get(name)) };
}

export function announceColumns(names: readonly string[], ucds: readonly (string | undefined)[]): string[] {
  return names.flatMap((name, i) => (ucds[i] ? [`#Column\t${name}\t[ucd=${ucds[i]}]`] : []));
}
