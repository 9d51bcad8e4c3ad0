import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddSharingKeys1799400000000 implements MigrationInterface {
  /** Deliveries stay in their connectors. One for Kafka runs with the group that most of its deliveries read. */
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE pipeline ADD COLUMN sharing_key text');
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

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP INDEX delivery_pipeline');
    await runner.query('ALTER TABLE pipeline DROP COLUMN sharing_key');
  }
}
