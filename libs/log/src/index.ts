export { EmbeddedLog } from './embedded/embedded-log.js';
export * from './log-errors.js';
export * from './log.js';
export { kafkaClientConfig, type KafkaSettings } from './kafka/client-config.js';
export { SitesLog } from './kafka/sites-log.js';
