import type { Row, Suite } from '../suite.js';
import { kafkajsSeconds } from './ceiling.js';
import { comparison, rateOf } from './comparison.js';
import { FilterRace } from './filter-race.js';
import { ScenarioRace } from './scenario-race.js';
import { withStage } from './stage.js';

const ITEMS = 1_000_000;
/** A longer time between a peer's commits saves work, and makes its last results wait. */
const COMMIT_MS = { few: 100, many: 500 };

async function filterRow(
  race: FilterRace,
  count: number,
  StarGlobe: number,
  commitMs: number,
  factor: number,
): Promise<Row> {
  const streams = await race.timePeer('Kafka Streams', count, commitMs);
  const times = { StarGlobe, 'Kafka Streams': streams, Flink: await race.timePeer('Flink', count, commitMs) };
  const filters = `${count.toLocaleString('en')} filter${count === 1 ? '' : 's'}`;
  const work = `On Kafka, JSON in and out, ${filters}, ${race.resultCount(count).toLocaleString('en')} results`;
  return comparison(work, ITEMS, times, factor);
}

export const kafkaFewFilters: Suite = (folder) =>
  withStage(folder, async (stage) => {
    const race = new FilterRace(stage, ITEMS, 25);
    const one = await race.timeHub(1);
    const some = await race.timeHub(25);
    await stage.hub.stop();
    const ceiling = await kafkajsSeconds(stage.broker, race.input.messages);
    return [
      await filterRow(race, 1, one, COMMIT_MS.few, 1),
      await filterRow(race, 25, some, COMMIT_MS.few, 1),
      {
        work: 'On Kafka, kafkajs reading the same messages and doing nothing',
        figure: `${rateOf(ITEMS, ceiling)} items a second; StarGlobe with 1 filter has ${(ceiling / one).toFixed(2)} times that`,
      },
    ];
  });

export const kafkaManyFilters: Suite = (folder) =>
  withStage(folder, async (stage) => {
    const race = new FilterRace(stage, ITEMS, 1000);
    const seconds = await race.timeHub(1000);
    await stage.hub.stop();
    return [await filterRow(race, 1000, seconds, COMMIT_MS.many, 2)];
  });

export const kafkaScenario: Suite = (folder) =>
  withStage(folder, async (stage) => {
    const race = await ScenarioRace.prepare(stage, ITEMS);
    const StarGlobe = await race.timeHub();
    await stage.hub.stop();
    const streams = await race.timePeer('Kafka Streams', COMMIT_MS.few);
    const times = { StarGlobe, 'Kafka Streams': streams, Flink: await race.timePeer('Flink', COMMIT_MS.few) };
    return [comparison('On Kafka, the 25-query scenario from a file to stored results', ITEMS, times, 1.5)];
  });
