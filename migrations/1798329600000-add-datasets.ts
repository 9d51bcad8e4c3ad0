import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddDatasets1798329600000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`CREATE TABLE dataset (
      kind text,
      name text,
      version integer,
      topic text NOT NULL UNIQUE,
      summary json NOT NULL,
      uploaded_at timestamptz NOT NULL,
      PRIMARY KEY (kind, name, version)
    )`);
    await runner.query("ALTER TABLE subscription ADD datasets json NOT NULL DEFAULT '[]'");
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE subscription DROP datasets');
    await runner.query('DROP TABLE dataset');
  }
}
