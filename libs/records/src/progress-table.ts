import type { CursorMarks, Progress } from './progress.js';

/** The progress that one partition's members have last reported, moved on with the cursors that they share. */
export class ProgressTable {
  /** As they were reported. */
  readonly reported = new Map<string, Progress>();
  marks: CursorMarks = {};

  get(member: string): Progress | undefined {
    const reported = this.reported.get(member);
    if (!reported?.cursor) return reported;
    const { cursor, ...progress } = reported;
    const mark = this.marks[cursor.id];
    if (!mark || mark.position <= cursor.position) return progress;
    return { ...progress, seen: progress.seen + mark.position - cursor.position, readMs: mark.movedMs };
  }

  /** `detached` are the members that have left their cursors without a report. They stay where the former marks had them. */
  add(progress: Iterable<readonly [string, Progress]>, marks = this.marks, detached: readonly string[] = []): void {
    for (const member of detached) {
      const last = this.get(member);
      if (last) this.reported.set(member, last);
    }
    for (const [member, latest] of progress) this.reported.set(member, latest);
    this.marks = marks;
  }
}
