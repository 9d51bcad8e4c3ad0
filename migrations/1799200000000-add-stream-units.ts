import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddStreamUnits1799200000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE stream ADD COLUMN units json');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE stream DROP COLUMN units');
  }
}
