import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import {
  Refusal,
  type Heartbeat,
  type Page,
  type PageRequest,
  type PluginInfo,
  type PluginLogLine,
  type PluginUpload,
} from '#control';
import { labelOf, splitLabel } from '#plan';
import { bundledPlugins, packFiles } from '#sandbox';
import { Catalogue } from '../catalogue/catalogue.js';
import { PluginRow } from '../catalogue/entities.js';
import type { Snapshot } from '../catalogue/snapshot.js';
import { fitting } from '../subscriptions/plan-subscription.js';
import { findStored, sortPlugins, type StoredPlugin } from './plugin-list.js';

const VERSIONS_MAX = 10_000;
const LOG_LINES_MAX = 1000;
const BUNDLED_PUBLISHER = 'StarGlobe';

function infoOf(plugin: StoredPlugin, { groups }: Snapshot): PluginInfo {
  const using = [...groups.values()].filter(({ plugins }) => plugins.includes(plugin.hash));
  return { ...plugin, subscriptions: using.reduce((sum, { members }) => sum + members.length, 0) };
}

/** The published plugins. A version is never changed, and its name stays taken after it is deleted. */
@Injectable()
export class PluginsService implements OnApplicationBootstrap {
  readonly #bundled = bundledPlugins();
  /** By hash. They are not stored. */
  readonly #logs = new Map<string, PluginLogLine[]>();

  constructor(private readonly catalogue: Catalogue) {}

  async onApplicationBootstrap(): Promise<void> {
    for (const { manifest, files } of this.#bundled) {
      await this.catalogue.exclusively(async (snapshot) => {
        if (await this.catalogue.rows.existsBy(PluginRow, { label: labelOf(manifest) })) return;
        await this.#store(
          { manifest, publisher: BUNDLED_PUBLISHER, package: (await packFiles(files)).toString('base64') },
          snapshot,
        );
      });
    }
  }

  async publish(upload: PluginUpload): Promise<PluginInfo & { isNew: boolean }> {
    const isNew = await this.catalogue.exclusively(async (snapshot) => {
      if (!(await this.isNew(upload, snapshot))) return false;
      await this.#store(upload, snapshot);
      return true;
    });
    return { ...(await this.get(labelOf(upload.manifest))), isNew };
  }

  /** False if it is there already. Throws if it can't be published. */
  async isNew({ manifest }: PluginUpload, { plugins }: Snapshot): Promise<boolean> {
    const label = labelOf(manifest);
    if (plugins.some(({ hash }) => hash === manifest.hash)) return false;
    const earlier = await this.catalogue.rows.findOne(PluginRow, { select: { hash: true }, where: { label } });
    if (earlier?.hash === manifest.hash) return true;
    if (this.#bundled.some((own) => own.manifest.name === manifest.name))
      throw new Refusal(409, `"${manifest.name}" comes with StarGlobe. Give yours another name.`);
    if (earlier)
      throw new Refusal(
        409,
        `${label} has been published with other code, and a version never changes. Raise the version in package.json.`,
      );
    if (plugins.length >= VERSIONS_MAX)
      throw new Refusal(409, `The hub has its limit of ${VERSIONS_MAX} versions of plugins.`);
    return true;
  }

  async get(label: string): Promise<PluginInfo> {
    const snapshot = await this.catalogue.snapshot();
    return infoOf(findStored(label, snapshot.plugins), snapshot);
  }

  async list({ limit, after = '' }: PageRequest): Promise<Page<PluginInfo>> {
    const snapshot = await this.catalogue.snapshot();
    const rest = snapshot.plugins
      .filter((plugin) => labelOf(plugin) > after)
      .sort((a, b) => (labelOf(a) < labelOf(b) ? -1 : 1));
    const items = fitting(rest.slice(0, limit)).map((plugin) => infoOf(plugin, snapshot));
    return { items, next: rest.length > items.length ? labelOf(items[items.length - 1]) : undefined };
  }

  /** With `forgets`, the last publishing is undone: a version that was new is as if it had never been. */
  delete(label: string, forgets = false): Promise<void> {
    if (splitLabel(label).version === undefined)
      throw new Refusal(400, `Say which version to delete, as in ${label}@1.0.0.`);
    if (this.#bundled.some(({ manifest }) => labelOf(manifest) === label))
      throw new Refusal(409, `${label} comes with StarGlobe, and stays.`);
    return this.catalogue.exclusively(async (snapshot) => {
      const { hash, subscriptions } = infoOf(findStored(label, snapshot.plugins), snapshot);
      if (subscriptions > 0)
        throw new Refusal(
          409,
          `${label} is in use by ${subscriptions} subscription${subscriptions > 1 ? 's' : ''}. Remove those first.`,
        );
      await this.catalogue.change(
        async (manager) => {
          if (forgets) await manager.delete(PluginRow, { hash, wasDeleted: false });
          await manager.update(PluginRow, { hash }, { package: null, wasDeleted: true });
        },
        { plugins: snapshot.plugins.filter((plugin) => plugin.hash !== hash) },
      );
      this.#logs.delete(hash);
    });
  }

  async packageOf(hash: string): Promise<string | null> {
    return (
      (await this.catalogue.rows.findOne(PluginRow, { select: { package: true }, where: { hash } }))?.package ?? null
    );
  }

  async log(label: string): Promise<PluginLogLine[]> {
    return this.#logs.get((await this.get(label)).hash) ?? [];
  }

  hear({ pluginLogs = {} }: Heartbeat): void {
    for (const [hash, lines] of Object.entries(pluginLogs))
      this.#logs.set(hash, [...(this.#logs.get(hash) ?? []), ...lines].slice(-LOG_LINES_MAX));
  }

  #store({ manifest, publisher, package: packed }: PluginUpload, { plugins }: Snapshot): Promise<void> {
    const definition = { ...manifest, publisher, publishedAt: new Date().toISOString() };
    return this.catalogue.change(
      (manager) =>
        manager.save(PluginRow, { label: labelOf(manifest), hash: manifest.hash, definition, package: packed }),
      { plugins: sortPlugins([...plugins, definition]) },
    );
  }
}
