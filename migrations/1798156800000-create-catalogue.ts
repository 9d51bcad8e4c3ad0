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
      home text,
      requires text[] NOT NULL,
      exchange text,
      UNIQUE NULLS NOT DISTINCT (stream, home, requires)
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
      stream text NOT NULL REFERENCES stream (name),
      results text NOT NULL,
      starts json NOT NULL,
      request json NOT NULL,
      queries json NOT NULL,
      sink json NOT NULL,
      has_fallback boolean NOT NULL,
      has_failure_webhook boolean NOT NULL,
      stall_id uuid,
      is_stall_reported boolean NOT NULL DEFAULT false
    )`);
    await runner.query('CREATE INDEX ON subscription (group_id)');
    await runner.query(`CREATE TABLE flow (
      id uuid PRIMARY KEY,
      stream text NOT NULL REFERENCES stream (name),
      definition json NOT NULL
    )`);
    await runner.query(`CREATE TABLE statistics (
      stream text PRIMARY KEY REFERENCES stream (name) ON DELETE CASCADE,
      definition json NOT NULL,
      is_fixed boolean NOT NULL
    )`);
    await runner.query(`CREATE TABLE link (
      from_peer text,
      to_peer text,
      bandwidth double precision,
      PRIMARY KEY (from_peer, to_peer)
    )`);
    await runner.query('CREATE TABLE peer (id text PRIMARY KEY, capacity double precision NOT NULL)');
    await runner.query(`CREATE TABLE retired_topic (
      topic text PRIMARY KEY,
      due timestamptz NOT NULL
    )`);
    await runner.query('CREATE TABLE leader (term uuid)');
    await runner.query('INSERT INTO leader VALUES (NULL)');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(
      'DROP TABLE leader, retired_topic, peer, link, statistics, flow, subscription, pipeline, pipeline_group, stream',
    );
  }
}
