import { suggest } from '#common';
import { VotableField } from './votable-field.js';
import { VotableError, type Attributes } from './votable-markup.js';
import { DeclaredSystems } from './votable-systems.js';

/** Bounds what is kept of a document's tables, since a later one may refer to any of them. */
const DECLARATIONS_MAX = 100_000;
const NAMES_SHOWN_MAX = 5;

interface DeclaredTable {
  readonly attributes: Attributes;
  readonly number: number;
  readonly fields: { readonly attributes: Attributes; blank?: string }[];
  hasData: boolean;
}

function titleOf({ attributes, number }: DeclaredTable): string {
  return attributes.name || attributes.ID || String(number);
}

/** Keeps the tables that a document has declared so far, and chooses the one to read. */
export class VotableOutline {
  readonly #tables: DeclaredTable[] = [];
  /** The null values of VALUES elements, by their IDs. */
  readonly #blanks = new Map<string, string | undefined>();
  readonly #systems = new DeclaredSystems();
  #declarations = 0;
  #chosen: DeclaredTable | undefined;

  constructor(private readonly wanted: string | undefined) {}

  addTable(attributes: Attributes): void {
    this.#count();
    this.#tables.push({ attributes, number: this.#tables.length + 1, fields: [], hasData: false });
  }

  addField(attributes: Attributes): void {
    this.#count();
    this.#tables.at(-1)?.fields.push({ attributes });
    this.#systems.addReference(attributes.ref);
  }

  addSystem(element: 'COOSYS' | 'TIMESYS', attributes: Attributes): void {
    this.#count();
    if (element === 'COOSYS') this.#systems.addCoordinates(attributes);
    else this.#systems.addTime(attributes);
  }

  /** Adds a FIELDref that is inside GROUP and COOSYS elements which stand for these IDs. */
  addMember({ ref }: Attributes, ownerIds: readonly string[]): void {
    this.#count();
    if (ref) this.#systems.addMember(ref, ownerIds);
  }

  addValues({ ID, ref = '', null: own }: Attributes, isOfField: boolean): void {
    this.#count();
    const blank = own?.trim() ?? this.#blanks.get(ref);
    if (ID) this.#blanks.set(ID, blank);
    const field = this.#tables.at(-1)?.fields.at(-1);
    if (field && isOfField) field.blank = blank;
  }

  /** Notes that the latest table has data, and returns its fields if it is the one to read. */
  startData(): VotableField[] | undefined {
    const table = this.#tables[this.#tables.length - 1];
    if (table.hasData) throw new VotableError('this table has data already.');
    table.hasData = true;
    return this.#chosen || !this.#isWanted(table) ? undefined : this.#choose(table);
  }

  /** Chooses the table to read at the end of a document in which none was chosen for its data. */
  chooseWithoutData(): VotableField[] {
    const table = this.#tables.find((candidate) => this.#isWanted(candidate));
    if (table) return this.#choose(table);
    const { wanted } = this;
    if (wanted === undefined) throw new VotableError('the file has no table.');
    const hint = suggest(wanted, this.#tables.map(titleOf)) || ` It has ${this.#tables.length}, numbered from 1.`;
    throw new VotableError(`the file has no table "${wanted}".${hint}`);
  }

  /** Returns a message if the table has fewer rows than it states. */
  describeShortage(rowsRead: number): string | undefined {
    return Number(this.#chosen?.attributes.nrows) > rowsRead ? this.#describeCount(rowsRead) : undefined;
  }

  /** Refuses a later table with the same columns, since reading the first alone would lose its rows. */
  refuseContinuation(): void {
    if (this.wanted !== undefined || !this.#chosen) return;
    const chosen = this.#chosen;
    const columnsOf = ({ fields }: DeclaredTable): string =>
      JSON.stringify(fields.map(({ attributes }) => attributes.name));
    const columns = columnsOf(chosen);
    const { ID, ref } = chosen.attributes;
    const sharedIds = [ID, ref].filter(Boolean);
    const isAlike = (table: DeclaredTable): boolean =>
      table.fields.length > 0 ? columnsOf(table) === columns : sharedIds.includes(table.attributes.ref);
    const next = this.#passed.find(isAlike);
    if (next)
      throw new VotableError(
        `the tables ${chosen.number} and ${next.number} have the same columns, and only one can be read. Choose it with the option extension, as in [extension=${chosen.number}].`,
      );
  }

  /** Returns the warnings for a document that has ended. */
  warnings(rowsRead: number): string[] {
    const hasSurplus = Number(this.#chosen?.attributes.nrows) < rowsRead;
    return [this.#describePassed() ?? [], hasSurplus ? this.#describeCount(rowsRead) : []].flat();
  }

  get #passed(): DeclaredTable[] {
    return this.#tables.filter((table) => table.hasData && table !== this.#chosen);
  }

  #describeCount(rowsRead: number): string {
    return `the table says nrows="${this.#chosen?.attributes.nrows}", but has ${rowsRead}.`;
  }

  #describePassed(): string | undefined {
    const passed = this.#passed;
    if (this.wanted !== undefined || passed.length === 0) return undefined;
    const names = passed.slice(0, NAMES_SHOWN_MAX).map((table) => `"${titleOf(table)}"`);
    const more = passed.length > names.length ? ` and ${passed.length - names.length} more` : '';
    return `only the first table was read, not ${names.join(', ')}${more}. Choose another with the option extension, as in [extension=${passed[0].number}].`;
  }

  #count(): void {
    if (++this.#declarations > DECLARATIONS_MAX)
      throw new VotableError(
        `the file has more than ${DECLARATIONS_MAX} TABLE, FIELD, VALUES and other elements that declare something.`,
      );
  }

  #isWanted({ attributes, number }: DeclaredTable): boolean {
    const wanted = this.wanted?.toUpperCase();
    const { name = '', ID = '' } = attributes;
    return [undefined, String(number), name.toUpperCase(), ID.toUpperCase()].includes(wanted);
  }

  #choose(table: DeclaredTable): VotableField[] {
    this.#chosen = table;
    let owner = table;
    for (const earlier of this.#tables.slice(0, table.number - 1).reverse()) {
      if (owner.fields.length === 0 && owner.attributes.ref && owner.attributes.ref === earlier.attributes.ID)
        owner = earlier;
    }
    if (owner.fields.length === 0 && owner.attributes.ref)
      throw new VotableError(
        `the table takes its fields from "${owner.attributes.ref}", but no earlier table has that ID.`,
      );
    const systems = this.#systems.resolve(owner.fields.map(({ attributes }) => attributes));
    return owner.fields.map(({ attributes, blank }, i) => new VotableField(attributes, i + 1, systems[i], blank));
  }
}
