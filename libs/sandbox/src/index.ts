export { bundlePlugin } from './bundle.js';
export { bundledPlugins, type Plugin } from './bundled.js';
export { PLUGIN_LIMITS } from './limits.js';
export { inspectPlugin } from './manifest.js';
export { codeOf, packFiles, PluginError, unpackFiles, type PackageFiles } from './package.js';
export type { Job, Reply } from './protocol.js';
export { LOG_KINDS, Sandbox } from './sandbox.js';
export { DEFAULT_SANDBOX, type SandboxSettings } from './settings.js';
export type { Helper } from './spreader.js';
