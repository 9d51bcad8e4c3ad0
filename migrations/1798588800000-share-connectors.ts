import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ShareConnectors1798588800000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE delivery DROP CONSTRAINT delivery_pipeline_key');
  }

  /** Fails while deliveries share a connector. */
  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE delivery ADD CONSTRAINT delivery_pipeline_key UNIQUE (pipeline)');
  }
}
