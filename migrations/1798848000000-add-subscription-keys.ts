import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddSubscriptionKeys1798848000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`CREATE TABLE subscription_key (
      hash text PRIMARY KEY,
      fingerprint text NOT NULL,
      subscription uuid NOT NULL,
      used_at timestamptz NOT NULL
    )`);
    await runner.query('CREATE INDEX ON subscription_key (used_at)');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE subscription_key');
  }
}
