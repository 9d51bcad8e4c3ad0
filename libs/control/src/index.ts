export * from './datasets.js';
export * from './messages.js';
export * from './optimizer-client.js';
export * from './plugins.js';
export * from './refusal.js';
export * from './resources.js';
export * from './statements.js';
