import type { LookupFunction } from 'node:net';
import { logLevel, type KafkaConfig } from 'kafkajs';
import Runner from 'kafkajs/src/consumer/runner';
import RequestQueue from 'kafkajs/src/network/requestQueue';

export interface KafkaSettings extends Pick<KafkaConfig, 'ssl' | 'sasl'> {
  readonly brokers: readonly string[];
  /** The cluster's name, which is the prefix of all its topics, groups and transactional ids. */
  readonly cluster: string;
  /** The replication factor of new topics. The brokers' default applies if it is absent. */
  readonly replicationFactor?: number;
  /** Resolves a broker's host to the addresses that may be connected to. It throws if the host is not allowed. */
  readonly locate?: (host: string) => Promise<LookupFunction>;
}

// This patches kafkajs, which rearms the timer with no delay, so that an idle connection wakes 1,000 times a second.
const { scheduleCheckPendingRequests } = RequestQueue.prototype;
RequestQueue.prototype.scheduleCheckPendingRequests = function () {
  if (this.pending.length > 0) scheduleCheckPendingRequests.call(this);
};

// This patches kafkajs too. A consumer that is stopped while the list of brokers changes starts new fetchers, which
// then loop without ever yielding.
const { fetch } = Runner.prototype;
Runner.prototype.fetch = function (nodeId) {
  if (!this.running) void this.fetchManager.stop();
  return fetch.call(this, nodeId);
};

/** kafkajs's request timeouts are off, since they wake each connection ten times a second. Callers have their own. */
export function kafkaClientConfig({ brokers, ssl, sasl, cluster }: KafkaSettings): KafkaConfig & { brokers: string[] } {
  return {
    brokers: [...brokers],
    ssl,
    sasl,
    clientId: cluster,
    connectionTimeout: 5000,
    enforceRequestTimeout: false,
    logLevel: logLevel.NOTHING,
  };
}
