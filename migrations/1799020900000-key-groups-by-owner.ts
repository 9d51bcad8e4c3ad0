import type { MigrationInterface, QueryRunner } from 'typeorm';

function replaceKey(runner: QueryRunner, columns: string): Promise<unknown> {
  return runner.query(`ALTER TABLE pipeline_group
    DROP CONSTRAINT pipeline_group_key,
    ADD CONSTRAINT pipeline_group_key UNIQUE NULLS NOT DISTINCT (${columns})`);
}

/** Two owners who call the same plugin on the same stream have a group each. */
export class KeyGroupsByOwner1799020900000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await replaceKey(runner, 'stream, home, requires, plugins, owner');
  }

  async down(runner: QueryRunner): Promise<void> {
    await replaceKey(runner, 'stream, home, requires, plugins');
  }
}
