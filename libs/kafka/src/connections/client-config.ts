import type { LookupFunction } from 'node:net';
import { logLevel, type KafkaConfig } from 'kafkajs';
import Runner from 'kafkajs/src/consumer/runner';
import RequestQueue from 'kafkajs/src/network/requestQueue';

export interface KafkaSettings extends Pick<KafkaConfig, 'ssl' | 'sasl'> {
  readonly brokers: readonly string[];
  /** Starts the names of all topics, groups and transactional ids. */
  readonly cluster: string;
  /** Without it, topics get the brokers' default. */
  readonly replicationFactor?: number;
  /** Gives the addresses at which a broker's host may be reached, or throws. */
  readonly locate?: (host: string) => Promise<LookupFunction>;
}

// kafkajs rearms this timer forever, with no delay, so that an idle connection wakes about a thousand times a second.
const { scheduleCheckPendingRequests } = RequestQueue.prototype;
RequestQueue.prototype.scheduleCheckPendingRequests = function () {
  if (this.pending.length > 0) scheduleCheckPendingRequests.call(this);
};

// A consumer that is stopped while the list of brokers changes starts new fetchers, which then loop without ever yielding.
const { fetch } = Runner.prototype;
Runner.prototype.fetch = function (nodeId) {
  if (!this.running) void this.fetchManager.stop();
  return fetch.call(this, nodeId);
};

/** Callers keep their own deadlines; kafkajs's would cost each connection ten wake-ups a second. */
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
