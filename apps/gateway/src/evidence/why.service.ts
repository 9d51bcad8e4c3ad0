import { Injectable } from '@nestjs/common';
import { Structure } from '#batch';
import { Refusal, type Caller, type StreamInfo } from '#control';
import { Log } from '#log';
import { describeProblem, traceItem, unseenPathWarnings, type Condition } from '#operators';
import { suggest } from '#plan';
import type { WhyAnswer, WhyRequest } from './evidence-schemas.js';
import { findItem, selectionOf } from './find-item.js';
import { RehearsalsService } from './rehearsals.service.js';
import { Sample } from './sample.js';

const RESULTS_SHOWN = 10;

function flatten(conditions: readonly Condition[], depth = 0): WhyAnswer['conditions'] {
  return conditions.flatMap(({ parts, ...condition }) => [{ depth, ...condition }, ...flatten(parts, depth + 1)]);
}

function scanOfStream(streams: readonly StreamInfo[], name = streams[0].name): number {
  const names = streams.map((stream) => stream.name);
  if (!names.includes(name)) throw new Refusal(400, `The query doesn't read "${name}".${suggest(name, names)}`);
  return names.indexOf(name);
}

@Injectable()
export class WhyService {
  constructor(
    private readonly rehearsals: RehearsalsService,
    private readonly log: Log,
  ) {}

  explain(request: WhyRequest, caller: Caller): Promise<WhyAnswer> {
    return this.rehearsals.hold(request, caller, async (rehearsal) => {
      const { query, streams } = rehearsal;
      const scan = scanOfStream(streams, request.stream);
      const { name } = streams[scan];
      const { batch, first, partition } = await findItem(this.log, streams[scan], request, rehearsal);
      const structure = new Structure();
      structure.observe(batch);
      await rehearsal.checkNames(structure, scan);
      const { conditions, covered, next } = await rehearsal.step(() => traceItem(query, scan, batch, rehearsal));

      const runner = rehearsal.createRunner(covered);
      const [content, results] = [new Sample(selectionOf(name), 1), new Sample(query, next ? 0 : RESULTS_SHOWN)];
      content.add(batch);
      results.add(await rehearsal.step(() => runner.push(batch)));
      const absent = unseenPathWarnings(query, structure.items, name).map((text) =>
        text.replace('no item had', 'the item has no'),
      );
      const problems = runner.problems.list().map(describeProblem);
      return {
        stream: name,
        partition,
        item: first + 1,
        content: content.lines.at(0),
        passed: conditions.every(({ holds }) => holds),
        conditions: flatten(conditions),
        next,
        results: results.lines,
        warnings: [...new Set([...absent, ...problems, ...content.warnings, ...results.warnings])],
      };
    });
  }
}
