import type { MigrationInterface, QueryRunner } from 'typeorm';

/** A token stores its quotas with the defaults filled in, so those that exist get the new default, unless they are admins'. */
export class AddResultQuota1799500000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE subscription ADD COLUMN is_over_quota boolean NOT NULL DEFAULT false');
    await changeQuotas(runner, (quotas) => ({ ...quotas, resultGigabytes: 100 }));
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE subscription DROP COLUMN is_over_quota');
    await changeQuotas(runner, (quotas) => ({ ...quotas, resultGigabytes: undefined }));
  }
}

interface Token {
  readonly id: string;
  readonly definition: { readonly scopes: readonly string[]; readonly quotas: object };
}

/** Not in SQL, since jsonb refuses some characters that a token's note may have. */
async function changeQuotas(runner: QueryRunner, change: (quotas: object) => object): Promise<void> {
  for (const { id, definition } of (await runner.query('SELECT id, definition FROM token')) as Token[]) {
    if (definition.scopes.includes('admin')) continue;
    const changed = JSON.stringify({ ...definition, quotas: change(definition.quotas) });
    await runner.query('UPDATE token SET definition = $1 WHERE id = $2', [changed, id]);
  }
}
