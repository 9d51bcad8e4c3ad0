import type { CursorMarks, MemberProgress } from './progress.js';

/** The last reported progress of one partition's members, advanced by the cursors that they share. */
export class ProgressTable {
  /** Each member's progress as it was reported, before it is advanced. */
  readonly reported = new Map<string, MemberProgress>();
  marks: CursorMarks = {};

  get(member: string): MemberProgress | undefined {
    const reported = this.reported.get(member);
    if (!reported?.cursor) return reported;
    const { cursor, ...progress } = reported;
    const mark = this.marks[cursor.id];
    if (!mark || mark.position <= cursor.position) return progress;
    return { ...progress, seen: progress.seen + mark.position - cursor.position, readMs: mark.movedMs };
  }

  /** Takes in a report. `detached` members have left their cursors unreported, and stay at the previous marks. */
  add(
    progress: Iterable<readonly [string, MemberProgress]>,
    marks = this.marks,
    detached: readonly string[] = [],
  ): void {
    for (const member of detached) {
      const last = this.get(member);
      if (last) this.reported.set(member, last);
    }
    for (const [member, latest] of progress) this.reported.set(member, latest);
    this.marks = marks;
  }
}
