export * from './check-member.js';
export * from './housekeeper.js';
export * from './optimizer-settings.js';
export * from './pages.js';
export * from './shorten.js';
