import type { MigrationInterface, QueryRunner } from 'typeorm';

/** Streams and plugins have their privacy in their JSON, and tokens their time of expiry. */
export class AddPrivacyAndAudit1799020800000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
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

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE audit');
    await runner.query('ALTER TABLE token DROP is_expired');
    await runner.query('ALTER TABLE dataset DROP privacy');
  }
}
