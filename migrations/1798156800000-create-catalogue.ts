import type { MigrationInterface, QueryRunner } from 'typeorm';

/** Users' text goes in `json` columns, which unlike `text` and `jsonb` can hold any character. */
export class CreateCatalogue1798156800000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`CREATE TABLE stream (
      name text PRIMARY KEY,
      topic text NOT NULL,
      settings json NOT NULL
    )`);
    await runner.query(`CREATE TABLE pipeline_group (
      id uuid PRIMARY KEY,
      stream text NOT NULL REFERENCES stream (name),
      requires text[] NOT NULL,
      exchange text,
      UNIQUE (stream, requires)
    )`);
    await runner.query(`CREATE TABLE pipeline (
      id text PRIMARY KEY,
      group_id uuid NOT NULL REFERENCES pipeline_group (id) ON DELETE CASCADE,
      partition integer,
      peer text,
      preferred_peer text,
      generation integer NOT NULL,
      is_fallback boolean NOT NULL
    )`);
    await runner.query(`CREATE TABLE subscription (
      id uuid PRIMARY KEY,
      serial serial UNIQUE,
      group_id uuid NOT NULL REFERENCES pipeline_group (id),
      results text NOT NULL,
      starts json NOT NULL,
      request json NOT NULL,
      queries json NOT NULL,
      has_fallback boolean NOT NULL,
      has_failure_webhook boolean NOT NULL,
      stall_id uuid,
      is_stall_reported boolean NOT NULL DEFAULT false
    )`);
    await runner.query('CREATE INDEX ON subscription (group_id)');
    await runner.query(`CREATE TABLE retired_topic (
      topic text PRIMARY KEY,
      due timestamptz NOT NULL
    )`);
    await runner.query('CREATE TABLE leader (term uuid)');
    await runner.query('INSERT INTO leader VALUES (NULL)');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE leader, retired_topic, subscription, pipeline, pipeline_group, stream');
  }
}
