import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddDeliveryOrders1798761600000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query("ALTER TABLE delivery ADD orders json NOT NULL DEFAULT '[]'");
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE delivery DROP orders');
  }
}
