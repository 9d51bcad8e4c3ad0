import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddConnectors1798502400000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE pipeline ALTER group_id DROP NOT NULL');
    await runner.query('ALTER TABLE stream ADD rejects text');
    await runner.query('ALTER TABLE subscription ADD is_paused boolean NOT NULL DEFAULT false, ADD origin json');
    await runner.query(`CREATE TABLE source (
      name text PRIMARY KEY,
      pipeline text NOT NULL UNIQUE REFERENCES pipeline (id) ON DELETE CASCADE,
      definition json NOT NULL
    )`);
    await runner.query(`CREATE TABLE delivery (
      id uuid PRIMARY KEY,
      pipeline text NOT NULL UNIQUE REFERENCES pipeline (id) ON DELETE CASCADE,
      subscription uuid NOT NULL,
      number integer NOT NULL,
      start double precision NOT NULL,
      topic text UNIQUE,
      definition json NOT NULL
    )`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE delivery, source');
    await runner.query('ALTER TABLE subscription DROP is_paused, DROP origin');
    await runner.query('ALTER TABLE stream DROP rejects');
    await runner.query('DELETE FROM pipeline WHERE group_id IS NULL');
    await runner.query('ALTER TABLE pipeline ALTER group_id SET NOT NULL');
  }
}
