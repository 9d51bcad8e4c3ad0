import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Like } from 'typeorm';
import { isAdmin, owns, Refusal, requireOwner, requireScope } from '#control';
import type {
  AnswerOf,
  Caller,
  Heartbeat,
  HiddenViews,
  ListPage,
  PageRequest,
  PluginInfo,
  PluginLogLine,
  PluginUpload,
  Privacy,
} from '#control';
import { labelOf, splitLabel } from '#plan';
import { bundledPlugins, packFiles } from '#sandbox';
import {
  checkPrivacy,
  EnforcementService,
  hiddenViewNames,
  hideViews,
  mayRead,
  nameTaken,
  privacyAfter,
  requireQuota,
  resourceOfPlugin,
  USED_BY_OTHERS,
  viewOf,
  viewsToHide,
} from '../../access/index.js';
import { pageOf } from '../../common/index.js';
import { loadPackage, Metastore, PluginVersionRow, requirePlugin, sortPlugins } from '../../store/index.js';
import type { Snapshot, StoredPlugin, StreamRow } from '../../store/index.js';

const VERSIONS_MAX = 10_000;
const LOG_LINES_MAX = 1000;
const BUNDLED_PUBLISHER = 'StarGlobe';

function infoOf(plugin: StoredPlugin, { groups }: Snapshot): PluginInfo {
  const using = [...groups.values()].filter(({ plugins }) => plugins.includes(plugin.hash));
  return { ...plugin, subscriptions: using.reduce((sum, { members }) => sum + members.length, 0) };
}

/** Keeps the published plugins. A version is never changed, and its name stays taken after it is deleted. */
@Injectable()
export class PluginAdminService implements OnApplicationBootstrap {
  readonly #bundled = bundledPlugins();
  /** The latest lines that each plugin has logged, by its hash. They are not stored. */
  readonly #logs = new Map<string, PluginLogLine[]>();

  constructor(
    private readonly metastore: Metastore,
    private readonly enforcement: EnforcementService,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    for (const { manifest, files } of this.#bundled) {
      await this.metastore.exclusively(async (snapshot) => {
        if (await this.metastore.rows.existsBy(PluginVersionRow, { label: labelOf(manifest) })) return;
        const packed = (await packFiles(files)).toString('base64');
        await this.#store({ manifest, publisher: BUNDLED_PUBLISHER, package: packed }, {}, snapshot);
      });
    }
  }

  /** Publishes a version. `asked` is the privacy of all versions, and applies also if this one is there already. */
  async publish(upload: PluginUpload, asked: Privacy, caller: Caller): Promise<AnswerOf<'publishPlugin'>> {
    const { name } = upload.manifest;
    const outcome = await this.enforcement.change(async (snapshot) => {
      const isNew = await this.isNew(upload, snapshot, caller);
      const hidden = Object.keys(asked).length > 0 ? await this.#changePrivacy(name, asked, snapshot, caller) : [];
      if (isNew) {
        const [earlier = { owner: caller.owner, ...asked }] = await this.#definitionsOf(name);
        // Only an admin publishes in another's name.
        const publisher = isAdmin(caller) ? upload.publisher : (caller.owner as string);
        await this.#store({ ...upload, publisher }, earlier, await this.metastore.current());
      }
      return { isNew, hiddenViews: hiddenViewNames(hidden) };
    });
    return { ...(await this.get(labelOf(upload.manifest), caller)), ...outcome };
  }

  /** Sets the privacy of all versions. */
  async setPrivacy(name: string, asked: Privacy, caller: Caller): Promise<PluginInfo & HiddenViews> {
    if (splitLabel(name).version !== undefined)
      throw new Refusal(400, 'This holds for all versions of a plugin. Give its name alone.');
    const hidden = await this.enforcement.change((snapshot) => {
      requirePlugin(name, viewOf(snapshot, caller).plugins);
      return this.#changePrivacy(name, asked, snapshot, caller);
    });
    return { ...(await this.get(name, caller)), hiddenViews: hiddenViewNames(hidden) };
  }

  /** Returns false if this version is there already, and throws if it can't be published. */
  async isNew({ manifest }: PluginUpload, snapshot: Snapshot, caller: Caller): Promise<boolean> {
    const label = labelOf(manifest);
    const { plugins } = snapshot;
    const namesake = (await this.#definitionsOf(manifest.name)).at(0);
    if (namesake && !isAdmin(caller) && !mayRead(caller.owner, resourceOfPlugin(namesake), snapshot))
      throw nameTaken(manifest.name);
    if (plugins.some(({ hash }) => hash === manifest.hash)) return false;
    const earlier = await this.metastore.rows.findOne(PluginVersionRow, { select: { hash: true }, where: { label } });
    const isRestored = earlier?.hash === manifest.hash;
    if (!isRestored && this.#isBundled(manifest.name))
      throw new Refusal(409, `"${manifest.name}" comes with StarGlobe. Give yours another name.`);
    requireScope(caller, 'plugins');
    if (namesake) requireOwner(caller, namesake.owner, `The plugin "${manifest.name}"`);
    requireQuota(caller, 'plugins', 1, snapshot);
    if (earlier && !isRestored)
      throw new Refusal(
        409,
        `${label} has been published with other code, and a version never changes. Raise the version in package.json.`,
      );
    if (plugins.length >= VERSIONS_MAX)
      throw new Refusal(409, `The hub has its limit of ${VERSIONS_MAX} versions of plugins.`);
    return true;
  }

  async get(label: string, caller: Caller): Promise<PluginInfo> {
    const view = viewOf(await this.metastore.snapshot(), caller);
    return infoOf(requirePlugin(label, view.plugins), view);
  }

  async list(page: PageRequest, caller: Caller): Promise<ListPage<PluginInfo>> {
    const view = viewOf(await this.metastore.snapshot(), caller);
    const byLabel = new Map(view.plugins.map((plugin) => [labelOf(plugin), plugin]));
    return pageOf(byLabel, page, (plugin) => infoOf(plugin, view));
  }

  /** Deletes a version. With `forgets`, a version that was published only once also frees its label. */
  delete(label: string, caller: Caller, forgets = false): Promise<void> {
    if (splitLabel(label).version === undefined)
      throw new Refusal(400, `Say which version to delete, as in ${label}@1.0.0.`);
    if (this.#bundled.some(({ manifest }) => labelOf(manifest) === label))
      throw new Refusal(409, `${label} comes with StarGlobe, and stays.`);
    return this.metastore.exclusively(async (snapshot) => {
      const plugin = requirePlugin(label, viewOf(snapshot, caller).plugins);
      const { name, owner, hash, subscriptions } = infoOf(plugin, viewOf(snapshot, caller));
      requireOwner(caller, owner, `The plugin "${name}"`);
      if (subscriptions > 0)
        throw new Refusal(
          409,
          `${label} is in use by ${subscriptions} subscription${subscriptions > 1 ? 's' : ''}. Remove those first.`,
        );
      if (infoOf(plugin, snapshot).subscriptions > 0) throw new Refusal(409, `${label} ${USED_BY_OTHERS}`);
      await this.metastore.change(
        async (manager) => {
          if (forgets) await manager.delete(PluginVersionRow, { hash, wasDeleted: false });
          await manager.update(PluginVersionRow, { hash }, { package: null, wasDeleted: true });
        },
        { plugins: snapshot.plugins.filter((plugin) => plugin.hash !== hash) },
      );
      this.#logs.delete(hash);
    });
  }

  packageOf(hash: string): Promise<string | null> {
    return loadPackage(hash, this.metastore.rows);
  }

  /** A plugin can log what it reads, so even its author gets only the lines of their own subscriptions. */
  async log(label: string, caller: Caller): Promise<PluginLogLine[]> {
    const lines = this.#logs.get((await this.get(label, caller)).hash) ?? [];
    return lines.filter(({ owner }) => owns(caller, owner));
  }

  hear({ pluginLogs = {} }: Heartbeat): void {
    for (const [hash, lines] of Object.entries(pluginLogs))
      this.#logs.set(hash, [...(this.#logs.get(hash) ?? []), ...lines].slice(-LOG_LINES_MAX));
  }

  /** All versions, with deleted ones. A name keeps its owner and privacy, since queries may leave the version out. */
  async #definitionsOf(name: string): Promise<StoredPlugin[]> {
    const where = { label: Like(`${name}@%`) };
    const alike = await this.metastore.rows.find(PluginVersionRow, { select: { definition: true }, where });
    return alike.map(({ definition }) => definition).filter((definition) => definition.name === name);
  }

  /** Returns the views that the change hides. For a name without versions, it only checks the request. */
  async #changePrivacy(name: string, asked: Privacy, snapshot: Snapshot, caller: Caller): Promise<StreamRow[]> {
    if (this.#isBundled(name)) throw new Refusal(409, `"${name}" comes with StarGlobe, and is open to all.`);
    const definitions = await this.#definitionsOf(name);
    const before = definitions.at(0);
    if (before) requireOwner(caller, before.owner, `The plugin "${name}"`);
    const privacy = privacyAfter(before ?? {}, asked);
    checkPrivacy(before ?? {}, privacy, caller, snapshot);
    if (!before) return [];
    const hidden = viewsToHide(resourceOfPlugin(before), resourceOfPlugin({ ...before, ...privacy }), snapshot);
    await this.metastore.change(
      async (manager) => {
        for (const old of definitions)
          await manager.save(PluginVersionRow, { label: labelOf(old), definition: { ...old, ...privacy } });
        await hideViews(manager, hidden);
      },
      { plugins: snapshot.plugins.map((plugin) => (plugin.name === name ? { ...plugin, ...privacy } : plugin)) },
    );
    return hidden;
  }

  #isBundled(name: string): boolean {
    return this.#bundled.some(({ manifest }) => manifest.name === name);
  }

  #store(
    { manifest, publisher, package: packed }: PluginUpload,
    { owner, private: isPrivate, readers }: Privacy & Pick<StoredPlugin, 'owner'>,
    { plugins }: Snapshot,
  ): Promise<void> {
    const publishedAt = new Date().toISOString();
    const definition = { ...manifest, owner, private: isPrivate, readers, publisher, publishedAt };
    return this.metastore.change(
      (manager) =>
        manager.save(PluginVersionRow, { label: labelOf(manifest), hash: manifest.hash, definition, package: packed }),
      { plugins: sortPlugins([...plugins, definition]) },
    );
  }
}
