import type { MigrationInterface, QueryRunner } from 'typeorm';

interface Token {
  readonly id: string;
  readonly definition: { readonly scopes: readonly string[]; readonly quotas: object };
}

/** Two owners who call the same plugin on the same stream have a group each. */
async function keyGroupsByOwner(runner: QueryRunner): Promise<void> {
  await runner.query(`ALTER TABLE pipeline_group
    DROP CONSTRAINT pipeline_group_key,
    ADD CONSTRAINT pipeline_group_key UNIQUE NULLS NOT DISTINCT (stream, home, requires, plugins, owner)`);
}

async function addIdempotencyKeys(runner: QueryRunner): Promise<void> {
  await runner.query(`CREATE TABLE idempotency_key (
    hash text PRIMARY KEY,
    fingerprint text NOT NULL,
    made uuid NOT NULL,
    used_at timestamptz NOT NULL
  )`);
  await runner.query('CREATE INDEX ON idempotency_key (used_at)');
}

/** The secrets themselves are encrypted when an optimizer first opens the metastore, since that takes its key. */
async function addEncryption(runner: QueryRunner): Promise<void> {
  await runner.query('CREATE TABLE encryption (key_check text, has_old_copies boolean NOT NULL)');
  // A metastore that no optimizer has led yet has never held a secret.
  await runner.query('INSERT INTO encryption SELECT NULL, term IS NOT NULL FROM leader');
}

/** Streams and plugins have their privacy in their JSON, and tokens their time of expiry. */
async function addPrivacyAndAudit(runner: QueryRunner): Promise<void> {
  await runner.query("ALTER TABLE dataset ADD privacy json NOT NULL DEFAULT '{}'");
  await runner.query('ALTER TABLE token ADD is_expired boolean NOT NULL DEFAULT false');
  await runner.query(`CREATE TABLE audit (
    number bigserial PRIMARY KEY,
    time timestamptz NOT NULL,
    owner text,
    token text,
    action text NOT NULL,
    subject text NOT NULL,
    details json NOT NULL
  )`);
}

async function addRetention(runner: QueryRunner): Promise<void> {
  await runner.query('CREATE TABLE retention_change (topic text PRIMARY KEY, id uuid NOT NULL, spec json NOT NULL)');
  await runner.query('ALTER TABLE subscription ADD retention json');
  await runner.query(`UPDATE subscription SET retention = stream.settings -> 'retention'
    FROM stream WHERE stream.producer = subscription.id`);
}

/** Deliveries stay in their connectors. A connector to Kafka runs with the group that most of its deliveries read. */
async function addSharingKeys(runner: QueryRunner): Promise<void> {
  await runner.query('ALTER TABLE pipeline ADD sharing_key text');
  await runner.query('CREATE INDEX delivery_pipeline ON delivery (pipeline)');
  await runner.query(`UPDATE pipeline SET sharing_key = 'group/' || served.group_id
    FROM (
      SELECT delivery.pipeline, mode() WITHIN GROUP (ORDER BY subscription.group_id) AS group_id
      FROM delivery JOIN subscription
        ON delivery.subscription = coalesce((subscription.origin ->> 'id')::uuid, subscription.id)
      WHERE delivery.topic IS NOT NULL
      GROUP BY delivery.pipeline
    ) AS served
    WHERE pipeline.id = served.pipeline`);
}

/** A token stores its quotas with the defaults filled in, so each token that is not an admin's gets the new default. */
async function addResultQuota(runner: QueryRunner): Promise<void> {
  await runner.query('ALTER TABLE subscription ADD is_over_quota boolean NOT NULL DEFAULT false');
  // This is not done in SQL, since jsonb refuses some characters that a token's note may have.
  for (const { id, definition } of (await runner.query('SELECT id, definition FROM token')) as Token[]) {
    if (definition.scopes.includes('admin')) continue;
    const changed = JSON.stringify({ ...definition, quotas: { ...definition.quotas, resultGigabytes: 100 } });
    await runner.query('UPDATE token SET definition = $1 WHERE id = $2', [changed, id]);
  }
}

export class UpgradeFromFirstRelease1799600000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query("ALTER TABLE delivery ADD orders json NOT NULL DEFAULT '[]'");
    await runner.query('ALTER TABLE stream ADD units json');
    await keyGroupsByOwner(runner);
    await addIdempotencyKeys(runner);
    await addEncryption(runner);
    await addPrivacyAndAudit(runner);
    await addRetention(runner);
    await addSharingKeys(runner);
    await addResultQuota(runner);
  }

  down(): Promise<void> {
    return Promise.reject(new Error("version 0.1.0 can't read encrypted secrets, so restore a backup instead"));
  }
}
