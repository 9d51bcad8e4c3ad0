import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddPluginsAndPlans1798243200000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`CREATE TABLE plugin (
      label text PRIMARY KEY,
      hash text NOT NULL UNIQUE,
      definition json NOT NULL,
      package text,
      was_deleted boolean NOT NULL DEFAULT false
    )`);
    await runner.query(`CREATE TABLE plan (
      id text PRIMARY KEY,
      operators json NOT NULL,
      plugins json NOT NULL,
      is_installed boolean NOT NULL
    )`);
    await runner.query(`ALTER TABLE pipeline_group
      ADD plugins text[] NOT NULL DEFAULT '{}',
      DROP CONSTRAINT pipeline_group_stream_home_requires_key,
      ADD CONSTRAINT pipeline_group_key UNIQUE NULLS NOT DISTINCT (stream, home, requires, plugins)`);
    await runner.query("ALTER TABLE subscription ADD sides json NOT NULL DEFAULT '[]'");
    await runner.query('ALTER TABLE stream ADD producer uuid');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE stream DROP producer');
    await runner.query('ALTER TABLE subscription DROP sides');
    await runner.query(
      'ALTER TABLE pipeline_group DROP plugins, ADD UNIQUE NULLS NOT DISTINCT (stream, home, requires)',
    );
    await runner.query('DROP TABLE plan, plugin');
  }
}
