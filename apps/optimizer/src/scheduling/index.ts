export * from './connectors.service.js';
export * from './halts.service.js';
export * from './orders/heartbeat-receiver.js';
export * from './placement/placement.service.js';
export * from './scheduling.module.js';
export * from './status/status.service.js';
