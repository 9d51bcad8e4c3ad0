import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddIdempotencyKeys1798848000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`CREATE TABLE idempotency_key (
      hash text PRIMARY KEY,
      fingerprint text NOT NULL,
      made uuid NOT NULL,
      used_at timestamptz NOT NULL
    )`);
    await runner.query('CREATE INDEX ON idempotency_key (used_at)');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE idempotency_key');
  }
}
