import type { KafkaSource } from '#control';
import type { Login, Message } from '#kafka';
import { hopskotchObjection } from './hopskotch.js';

interface Preset {
  readonly settings: Pick<KafkaSource, 'brokers' | 'tls' | 'registry'> & Partial<Pick<KafkaSource, 'topics'>>;
  /** Absent for a service that needs no login. */
  readonly login?: Pick<Login, 'mechanism' | 'tokenUrl'>;
  /** Gives the reason why a message is not an item by the service's own conventions, if it is not. */
  readonly objection?: (message: Message) => string | undefined;
}

/** The settings of well-known services. docs/sources.md names the page that each is taken from. */
export const PRESETS: Record<NonNullable<KafkaSource['preset']>, Preset> = {
  gcn: {
    settings: { brokers: ['kafka.gcn.nasa.gov:9092'], tls: true },
    login: { mechanism: 'oauthbearer', tokenUrl: 'https://auth.gcn.nasa.gov/oauth2/token' },
  },
  hopskotch: {
    settings: { brokers: ['kafka.scimma.org:9092'], tls: true },
    login: { mechanism: 'scram-sha-512' },
    objection: hopskotchObjection,
  },
  ztf: { settings: { brokers: ['public.alerts.ztf.uw.edu:9092'], tls: false, topics: ['ztf_*_programid1'] } },
  rubin: {
    settings: {
      brokers: ['rubin-alert-stream-bootstrap.slac.stanford.edu:9094'],
      tls: false,
      registry: 'https://rubin-alert-schemas.slac.stanford.edu/schema-registry/',
    },
    login: { mechanism: 'scram-sha-512' },
  },
};
