import { createHash } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Services } from './services.js';

async function main([command = 'start']: string[]): Promise<void> {
  const checkout = createHash('sha256').update(process.cwd()).digest('hex').slice(0, 8);
  const services = new Services(join(tmpdir(), `starglobe-services-${checkout}`));
  if (command === 'stop') return services.stop();
  if (command !== 'start') throw new Error('Usage: npm run services [start|stop]');
  await services.start();
  for (const [name, value] of Object.entries(services.settings)) console.log(`export ${name}=${value}`);
  console.error('To stop them and delete their data: npm run services stop');
}

main(process.argv.slice(2)).catch(({ message }: Error) => {
  console.error(message);
  process.exitCode = 1;
});
