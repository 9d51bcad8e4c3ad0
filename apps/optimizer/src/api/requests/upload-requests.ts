import { Injectable } from '@nestjs/common';
import type { OptimizerApi } from '#control';
import { DatasetsService } from '../uploads/datasets.service.js';
import { PlansService } from '../uploads/plans.service.js';
import { PluginAdminService } from '../uploads/plugin-admin.service.js';

/** Answers the requests about what users upload: plugins, catalogues, regions and hand-written plans. */
@Injectable()
export class UploadRequests {
  constructor(
    private readonly plugins: PluginAdminService,
    private readonly plans: PlansService,
    private readonly datasets: DatasetsService,
  ) {}

  readonly api = {
    publishPlugin: ({ upload, privacy, caller }) => this.plugins.publish(upload, privacy, caller),
    setPluginPrivacy: ({ name, privacy, caller }) => this.plugins.setPrivacy(name, privacy, caller),
    getPlugin: ({ label, caller }) => this.plugins.get(label, caller),
    listPlugins: ({ caller, ...page }) => this.plugins.list(page, caller),
    deletePlugin: ({ label, caller }) => this.plugins.delete(label, caller),
    pluginLog: ({ label, caller }) => this.plugins.log(label, caller),
    pluginPackage: ({ hash }) => this.plugins.packageOf(hash),
    prepareDataset: ({ caller, ...request }) => this.datasets.prepare(request, caller),
    putDataset: ({ caller, ...upload }) => this.datasets.put(upload, caller),
    setDatasetPrivacy: ({ caller, privacy, ...name }) => this.datasets.setPrivacy(name, privacy, caller),
    getDataset: ({ caller, ...name }) => this.datasets.get(name, caller),
    listDatasets: ({ kind, caller, ...page }) => this.datasets.list(kind, page, caller),
    deleteDataset: ({ caller, ...name }) => this.datasets.delete(name, caller),
    installPlan: ({ caller, ...request }) => this.plans.install(request, caller),
    getPlan: ({ id, caller }) => this.plans.get(id, caller),
    listPlans: ({ caller, ...page }) => this.plans.list(page, caller),
    deletePlan: ({ id, caller }) => this.plans.delete(id, caller),
  } satisfies Partial<OptimizerApi>;
}
