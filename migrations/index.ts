import { CreateMetastore1798156800000 } from './1798156800000-create-catalogue.js';
import { AddPluginsAndPlans1798243200000 } from './1798243200000-add-plugins-and-plans.js';
import { AddDatasets1798329600000 } from './1798329600000-add-datasets.js';
import { AddSuccessions1798416000000 } from './1798416000000-add-successions.js';
import { AddConnectors1798502400000 } from './1798502400000-add-connectors.js';
import { ShareConnectors1798588800000 } from './1798588800000-share-connectors.js';
import { AddAccess1798675200000 } from './1798675200000-add-access.js';
import { AddDeliveryOrders1798761600000 } from './1798761600000-add-delivery-orders.js';
import { AddIdempotencyKeys1798848000000 } from './1798848000000-add-idempotency-keys.js';
import { AddEncryption1798934400000 } from './1798934400000-add-encryption.js';
import { AddPrivacyAndAudit1799020800000 } from './1799020800000-add-privacy-and-audit.js';
import { KeyGroupsByOwner1799020900000 } from './1799020900000-key-groups-by-owner.js';
import { AddStreamUnits1799200000000 } from './1799200000000-add-stream-units.js';
import { AddRetention1799300000000 } from './1799300000000-add-retention.js';
import { AddSharingKeys1799400000000 } from './1799400000000-add-sharing-keys.js';
import { AddResultQuota1799500000000 } from './1799500000000-add-result-quota.js';

/** The catalogue's versions, oldest first. A released migration is never edited. */
export const MIGRATIONS = [
  CreateMetastore1798156800000,
  AddPluginsAndPlans1798243200000,
  AddDatasets1798329600000,
  AddSuccessions1798416000000,
  AddConnectors1798502400000,
  ShareConnectors1798588800000,
  AddAccess1798675200000,
  AddDeliveryOrders1798761600000,
  AddIdempotencyKeys1798848000000,
  AddEncryption1798934400000,
  AddPrivacyAndAudit1799020800000,
  KeyGroupsByOwner1799020900000,
  AddStreamUnits1799200000000,
  AddRetention1799300000000,
  AddSharingKeys1799400000000,
  AddResultQuota1799500000000,
];
