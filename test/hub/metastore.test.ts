import type { DataSource } from 'typeorm';
import { Metastore } from '../../apps/optimizer/src/store/metastore.js';

/** A database without rows, where another optimizer adds a subscription right after each of this one's commits. */
function overtakenDatabase() {
  let horizon = 0;
  const manager = { query: () => Promise.resolve([{ horizon }]), find: () => Promise.resolve([]) };
  const transaction = (work: (own: object) => Promise<unknown>) => work(manager).finally(() => horizon++);
  return { manager, transaction } as unknown as DataSource;
}

test("a snapshot's horizon covers no subscription that the next leader has added", async () => {
  const metastore = new Metastore(overtakenDatabase(), () => new Map());
  await metastore.exclusively(() => metastore.change(() => Promise.resolve()));
  expect((await metastore.snapshot()).horizon).toBe(0);
});
