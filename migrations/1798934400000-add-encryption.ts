import type { MigrationInterface, QueryRunner } from 'typeorm';

/** The secrets themselves are encrypted when an optimizer first opens the catalogue, since that takes its key. */
export class AddEncryption1798934400000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('CREATE TABLE encryption (key_check text, has_old_copies boolean NOT NULL)');
    // A catalogue that no optimizer has led yet has never held a secret.
    await runner.query('INSERT INTO encryption SELECT NULL, term IS NOT NULL FROM leader');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE encryption');
  }
}
