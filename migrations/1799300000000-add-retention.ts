import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddRetention1799300000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('CREATE TABLE retention_change (topic text PRIMARY KEY, id uuid NOT NULL, spec json NOT NULL)');
    await runner.query('ALTER TABLE subscription ADD COLUMN retention json');
    await runner.query(
      "UPDATE subscription SET retention = stream.settings -> 'retention' FROM stream WHERE stream.producer = subscription.id",
    );
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE subscription DROP COLUMN retention');
    await runner.query('DROP TABLE retention_change');
  }
}
