import type { State } from 'starglobe/sdk';

/** First in, first out, with an entry of the state for each member, so that a checkpoint writes only those that changed. */
export class Queue<Member> {
  constructor(private readonly state: State) {}

  peek(): Member | undefined {
    return this.state.get<Member>(`member ${this.count('taken')}`);
  }

  push(member: Member): void {
    this.state.set(`member ${this.count('pushed')}`, member);
    this.state.set('pushed', this.count('pushed') + 1);
  }

  dropFirst(): void {
    this.state.delete(`member ${this.count('taken')}`);
    this.state.set('taken', this.count('taken') + 1);
  }

  private count(key: 'pushed' | 'taken'): number {
    return this.state.get<number>(key) ?? 0;
  }
}
