import { FairShares } from '../../apps/gateway/src/uploads/fair-shares.js';

test('each owner gets three quarters of what the others leave', () => {
  const shares = new FairShares(64);
  for (const [owner, share] of Object.entries({ a: 48, b: 12, c: 3, d: 1 })) {
    expect(shares.take(owner, share + 1)).toBe(false);
    expect(shares.take(owner, share)).toBe(true);
  }
  expect(shares.take('e', 1)).toBe(false);
});

test('what an owner gives back goes to those who have less', () => {
  const shares = new FairShares(64);
  shares.take('a', 48);
  shares.take('b', 12);
  shares.giveBack('a', 8);
  expect(shares.take('a', 1)).toBe(false);
  expect(shares.take('b', 6)).toBe(true);
});
