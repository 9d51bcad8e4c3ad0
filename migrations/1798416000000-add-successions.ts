import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddSuccessions1798416000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE subscription ADD succession json');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE subscription DROP succession');
  }
}
