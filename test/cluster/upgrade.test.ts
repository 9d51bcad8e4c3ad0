import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createKafka, type KafkaBroker } from '../../services/kafka.js';
import { readArchive, writeFiles } from '../stored/support/archive.js';
import { CLUSTER_ARCHIVE, CLUSTER_NAME, launchIn, logFolderOf } from '../stored/support/cluster.js';
import { releaseContract } from '../stored/support/release-contract.js';
import { FIXTURES, parseAnswers, RELEASES, type Answers } from '../stored/support/releases.js';
import { scratchFolder } from '../support/command.js';
import { services } from './support/cluster.js';

const WITH_CLUSTER = RELEASES.filter((release) => existsSync(join(FIXTURES, release, CLUSTER_ARCHIVE)));

describe.each(WITH_CLUSTER)('the cluster of %s', (release) => {
  const home = scratchFolder();
  let broker: KafkaBroker;
  let roles: Awaited<ReturnType<typeof launchIn>>;
  let answers: Answers;

  beforeAll(async () => {
    const files = await readArchive(join(FIXTURES, release, CLUSTER_ARCHIVE));
    answers = parseAnswers(String(files.get('answers.json')));
    const input = `DROP SCHEMA IF EXISTS ${CLUSTER_NAME} CASCADE;\n${String(files.get('catalogue.sql'))}`;
    execFileSync('psql', ['--set', 'ON_ERROR_STOP=1', services.postgres.url], { input, stdio: 'pipe' });
    for (const name of ['answers.json', 'catalogue.sql']) files.delete(name);
    [broker] = await createKafka(home);
    rmSync(logFolderOf(broker), { recursive: true });
    writeFiles(files, logFolderOf(broker));
    mkdirSync(join(home, 'incoming'));
    await broker.start();
    roles = await launchIn(home, broker, services.postgres.url);
  });

  afterAll(() => Promise.all([roles?.stop(), broker?.stop('SIGKILL')]));

  releaseContract(() => ({ api: roles.api, home, answers }), true);
});
