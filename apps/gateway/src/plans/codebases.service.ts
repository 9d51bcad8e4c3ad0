import { open } from 'node:fs/promises';
import { Injectable } from '@nestjs/common';
import { Refusal, type PlanRequest, type PluginUpload } from '#control';
import { labelOf } from '#plan';
import type { Blueprint, Codebase } from '#planxml';
import { PLUGIN_LIMITS } from '#sandbox';
import { GatewaySettings } from '../gateway-settings.js';
import { PackagesService } from '../plugins/packages.service.js';

const FETCH_MS = 30_000;
/** The most base64 that a plan's packages may have together, since they travel with it in one control message. */
const PACKAGES_CHARACTERS_MAX = 2 * PLUGIN_LIMITS.packedBytes;

/** Follows no redirect, since that could lead to an address that the operator has not allowed. */
async function* download(url: URL): AsyncGenerator<Uint8Array, void> {
  if (url.protocol === 'file:') return yield* (await open(url)).createReadStream() as AsyncIterable<Buffer, void>;
  const { ok, status, body } = await fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(FETCH_MS) });
  if (ok && body) return yield* body;
  await body?.cancel();
  throw new Error(
    `the server answered ${status}${status >= 300 && status < 400 ? ', and no redirect is followed' : ''}`,
  );
}

function reasonOf({ code, cause, message }: NodeJS.ErrnoException): string {
  if (code === 'ENOENT') return 'there is no such file';
  if (code === 'EISDIR') return 'it is a folder. Make a package of it with "starglobe plugin pack"';
  return cause instanceof Error && cause.message !== '' ? cause.message : message;
}

/** Fetches the packages that a plan names by their address. */
@Injectable()
export class CodebasesService {
  constructor(
    private readonly packages: PackagesService,
    private readonly settings: GatewaySettings,
  ) {}

  /** Returns the fetched packages, and the plan with NAME@VERSION in place of each address. */
  async resolve(blueprint: Blueprint, publisher: string): Promise<Pick<PlanRequest, 'blueprint' | 'uploads'>> {
    const uploads = new Map<string, PluginUpload>();
    for (const codebase of blueprint.steps.flatMap(({ codebases }) => codebases)) {
      if (!codebase.text.includes(':') || uploads.has(codebase.text)) continue;
      uploads.set(codebase.text, await this.#fetch(codebase, publisher));
      if ([...uploads.values()].reduce((sum, upload) => sum + upload.package.length, 0) > PACKAGES_CHARACTERS_MAX)
        throw new Refusal(
          413,
          'The packages are too large for one plan. Publish them first, and name them as NAME@VERSION.',
        );
    }
    const named = (codebase: Codebase): Codebase => {
      const upload = uploads.get(codebase.text);
      return upload ? { ...codebase, text: labelOf(upload.manifest) } : codebase;
    };
    const steps = blueprint.steps.map((step) => ({ ...step, codebases: step.codebases.map(named) }));
    return { blueprint: { ...blueprint, steps }, uploads: [...uploads.values()] };
  }

  async #fetch({ text, line }: Codebase, publisher: string): Promise<PluginUpload> {
    const refusal = (status: number, reason: string): Refusal =>
      new Refusal(status, `The plan, line ${line}: the codebase "${text}" ${reason}`, { line, member: 'plan' });
    const url = URL.canParse(text) ? new URL(text) : undefined;
    if (!url || !this.#isAllowed(url))
      throw refusal(
        403,
        'is not allowed. Publish the plugin and name it, or have the hub started with --allow-codebase.',
      );
    return this.packages.check(download(url), publisher).catch((error: NodeJS.ErrnoException) => {
      if (error instanceof Refusal) throw refusal(error.problem.status, `is refused. ${error.message}`);
      throw refusal(400, `can't be read: ${reasonOf(error)}.`);
    });
  }

  /** An encoded slash is refused, since a server may take it for a real one. */
  #isAllowed({ href, pathname }: URL): boolean {
    return !/%2f|%5c/i.test(pathname) && this.settings.codebases.some((allowed) => href.startsWith(allowed));
  }
}
