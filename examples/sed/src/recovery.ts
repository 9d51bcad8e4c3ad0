import { tabulate } from '../../../apps/cli/src/terminal/table.js';
import { CLASSES } from './sky.js';

/** What the report needs of a result. */
export interface Ranking {
  readonly id: string;
  readonly status: string;
  readonly class?: string[];
}

interface Outcome {
  readonly truth: string;
  readonly status: string;
  /** Where the true class is in the ranking, from 0; -1 if it is not. */
  readonly rank: number;
}

function tableOf(heading: string, groups: [name: string, outcomes: Outcome[]][]): string {
  const rows = groups
    .filter(([, outcomes]) => outcomes.length > 0)
    .map(([name, outcomes]) => {
      const within = (best: number): string =>
        `${((100 * outcomes.filter(({ rank }) => rank >= 0 && rank < best).length) / outcomes.length).toFixed(1)}%`;
      return [name, `${outcomes.length}`, within(1), within(3)];
    });
  return tabulate([[heading, 'objects', 'best is right', 'in best three'], ...rows]);
}

/** Every object counts, also one that has no ranking. */
export function reportRecovery(truths: ReadonlyMap<string, string>, rankings: readonly Ranking[]): string {
  const byId = new Map(rankings.map((ranking) => [ranking.id, ranking]));
  const all = [...truths].map(([id, truth]): Outcome => {
    const { status = 'no result', class: classes = [] } = byId.get(id) ?? {};
    return { truth, status, rank: classes.indexOf(truth) };
  });
  const by = (key: 'truth' | 'status', names: string[]): [string, Outcome[]][] =>
    names.map((name) => [name, all.filter((outcome) => outcome[key] === name)]);
  const statuses = [...new Set(all.map(({ status }) => status))].sort();
  return [tableOf('class', [...by('truth', CLASSES), ['all', all]]), tableOf('status', by('status', statuses))].join(
    '\n',
  );
}
