import { CreateCatalogue1798156800000 } from './1798156800000-create-catalogue.js';
import { AddPluginsAndPlans1798243200000 } from './1798243200000-add-plugins-and-plans.js';
import { AddDatasets1798329600000 } from './1798329600000-add-datasets.js';
import { AddSuccessions1798416000000 } from './1798416000000-add-successions.js';
import { AddConnectors1798502400000 } from './1798502400000-add-connectors.js';
import { ShareConnectors1798588800000 } from './1798588800000-share-connectors.js';
import { AddAccess1798675200000 } from './1798675200000-add-access.js';
import { UpgradeFromFirstRelease1799600000000 } from './1799600000000-upgrade-from-first-release.js';

/**
 * The metastore's versions, oldest first. A released migration is never edited, and its class is never renamed, since
 * each database lists the names of the migrations that it has had.
 */
export const MIGRATIONS = [
  CreateCatalogue1798156800000,
  AddPluginsAndPlans1798243200000,
  AddDatasets1798329600000,
  AddSuccessions1798416000000,
  AddConnectors1798502400000,
  ShareConnectors1798588800000,
  AddAccess1798675200000,
  UpgradeFromFirstRelease1799600000000,
];
