import { readFileSync } from 'node:fs';
import { formatCount, tabulate } from '../../../apps/cli/src/terminal/table.js';
import { reportFailure, runExample, type Hub } from '../../support/src/hub.js';
import { RegionKeeper } from './region-keeper.js';

const HERE = 'examples/sky-maps';
/** All of them send an alert after each notice, which shows what the region is then. */
const TRANSIENTS = [
  { name: 'west', role: 'observation', ra: 350, dec: 20 },
  { name: 'east', role: 'observation', ra: 5, dec: 21 },
  { name: 'drill', role: 'test', ra: 5, dec: 21 },
  { name: 'south', role: 'observation', ra: 122, dec: -59 },
  { name: 'in-mock', role: 'observation', ra: 200, dec: -40 },
];

/** Only what the filter reads of a VOEvent. */
function alertOf({ name, role, ra, dec }: (typeof TRANSIENTS)[number]): string {
  return `<voe:VOEvent xmlns:voe="http://www.ivoa.net/xml/VOEvent/v2.0" version="2.0" role="${role}" ivorn="ivo://example.org/survey#${name}">
    <WhereWhen><Position2D unit="deg"><Value2><C1>${ra}</C1><C2>${dec}</C2></Value2></Position2D></WhereWhen>
  </voe:VOEvent>`;
}

/** Publishes the alerts, and gives the names of those that pass. */
async function sendAlerts(hub: Hub, filter: string): Promise<string[]> {
  const before = (await hub.caughtUp(filter)).emitted;
  for (const transient of TRANSIENTS)
    await hub.send('POST', '/v1/streams/alerts/items', alertOf(transient), 'application/xml');
  await hub.caughtUp(filter);
  const results = await hub.send('GET', `/v1/subscriptions/${filter}/results?format=csv&after=${before}`);
  return (await results.text()).trim().split('\n').slice(1);
}

async function play(hub: Hub, folder: string): Promise<string> {
  for (const name of ['notices', 'alerts']) await hub.send('PUT', `/v1/streams/${name}`, {});
  const keeper = new RegionKeeper(hub, folder);
  let squareDegrees = await keeper.upload();
  const notices = await hub.subscribe(`${HERE}/notices.sql`);
  const filter = await hub.subscribe(`${HERE}/counterparts.xq`);

  const updates = keeper.follow(notices);
  const rows = [['event', 'notice', 'square degrees', 'alerts that pass']];
  let handled = 0;
  for (const line of readFileSync(`${HERE}/notices.ndjson`, 'utf8').trim().split('\n')) {
    await hub.send('POST', '/v1/streams/notices/items', line);
    const { emitted } = await hub.caughtUp(notices);
    for (; handled < emitted; handled++) squareDegrees = (await updates.next()).value ?? squareDegrees;
    const { superevent_id: event, alert_type: type } = JSON.parse(line) as Record<string, string>;
    rows.push([event, type, formatCount(squareDegrees), (await sendAlerts(hub, filter)).join(', ')]);
  }
  await hub.send('POST', '/v1/streams/notices/end');
  await updates.next();
  return tabulate(rows);
}

runExample([], play).catch(reportFailure);
