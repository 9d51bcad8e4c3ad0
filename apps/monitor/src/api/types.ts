/* The members of the REST API's answers that the monitor reads. /openapi.json describes them. */

export interface Page<Entry> {
  readonly items: readonly Entry[];
  readonly next?: string;
}

export interface Traffic {
  readonly items: number;
  readonly bytes: number;
}

export interface Peer {
  readonly id: string;
  readonly labels: readonly string[];
  readonly state: 'up' | 'draining' | 'lost';
  readonly load: number;
  readonly capacity: number | null;
  readonly estimatedLoad: number;
  readonly conventionalLoad: number;
  readonly cpuMs: number;
}

export interface Link {
  readonly from: string;
  readonly to: string;
  readonly bandwidth: number | null;
  readonly estimatedBytes: number;
  readonly conventionalBytes: number;
  readonly measured: Traffic;
  readonly carried: Traffic;
}

export interface StreamSummary {
  readonly name: string;
  readonly peer?: string;
  readonly accepted: number;
  readonly ended: boolean;
  readonly producer?: string;
}

export interface SubscriptionSummary {
  readonly id: string;
  readonly number: number;
  readonly title: string;
  readonly summary: string;
  readonly stream: string;
  readonly peer: string;
  readonly state: string;
  readonly reused: boolean;
}

export interface Rejection {
  readonly number: number;
  readonly time: string;
  readonly peer?: string;
  readonly query: string;
  readonly reason: string;
}

export interface Overview {
  readonly time: string;
  readonly peers: readonly Peer[];
  readonly links: readonly Link[];
  readonly streams: readonly StreamSummary[];
  readonly subscriptions: readonly SubscriptionSummary[];
  readonly rejections: readonly Rejection[];
  readonly counts: Readonly<Record<'installed' | 'reused' | 'rejected', number>>;
  readonly savings: Readonly<Record<'planned' | 'conventional', { readonly bytes: number; readonly cores: number }>>;
}

export interface Pipeline {
  readonly id: string;
  readonly stream: string;
  readonly peer: string | null;
  readonly subscriptions: number;
  readonly flows: number;
  readonly lag: number;
}

export interface Flow {
  readonly id: string;
  readonly stream: string;
  readonly from: string;
  readonly to: string;
  readonly operator: string;
  readonly content: string;
  readonly estimated: Traffic;
  readonly measured: Traffic;
}

export interface Explanation {
  readonly stream: string;
  readonly plan: readonly string[];
  readonly peers: readonly string[];
  readonly sharedWith: number;
  readonly route: {
    readonly reused: boolean;
    readonly choice: string;
    readonly cost: number;
    readonly flows: readonly (Flow & { readonly origin: 'new' | 'reused' | 'widened'; readonly sharedWith: number })[];
    readonly within: readonly Flow[];
    readonly sharers: readonly string[];
    readonly alternatives: readonly {
      readonly description: string;
      readonly cost: number;
      readonly obstacle?: string;
    }[];
  };
}

export interface Stream extends StreamSummary {
  readonly stored: number;
  readonly partitions: number;
  readonly schema?: string;
}

export interface Description {
  readonly itemPaths: readonly string[];
  readonly paths: readonly {
    readonly path: string;
    readonly type?: string;
    readonly unit?: string;
    readonly samples: readonly string[];
  }[];
}

export interface Subscription {
  readonly id: string;
  readonly query: string;
  readonly stream: string;
  readonly state: string;
  readonly reason?: string;
  readonly reused: boolean;
  readonly seen: number;
  readonly emitted: number;
  readonly rejected: number;
  readonly lag: number;
  readonly lastResultAt?: string;
  readonly deliveries: readonly { readonly type: string; readonly delivered: number; readonly reason?: string }[];
  readonly warnings: readonly string[];
}

export interface Position {
  readonly ra: number;
  readonly dec: number;
}

export interface Box {
  readonly raFrom: number;
  readonly raTo: number;
  readonly decFrom: number;
  readonly decTo: number;
}

export interface Footprint {
  readonly cones: readonly (Position & { readonly radius: number })[];
  readonly boxes: readonly Box[];
  readonly polygons: readonly (readonly Position[])[];
  readonly regions: readonly { readonly name: string; readonly level?: number; readonly rows: readonly string[] }[];
}

export interface Backtest {
  readonly stream: string;
  readonly seen: number;
  readonly emitted: number;
  readonly passRate: number | null;
  readonly rejected: number;
  readonly complete: boolean;
  readonly warnings: readonly string[];
  readonly sample: readonly string[];
}

export interface Verdict {
  readonly stream: string;
  readonly item: number;
  readonly content?: string;
  readonly passed: boolean;
  readonly conditions: readonly {
    readonly depth: number;
    readonly text: string;
    readonly holds: boolean;
    readonly operands: readonly { readonly text: string; readonly values: readonly string[]; readonly count: number }[];
  }[];
  readonly next?: string;
  readonly warnings: readonly string[];
}

export interface PluginField {
  readonly name: string;
  readonly type: string;
  readonly description: string;
  readonly unit?: string;
  readonly list?: boolean;
  readonly optional?: boolean;
  readonly default?: unknown;
  readonly min?: number;
  readonly max?: number;
}

export interface Plugin {
  readonly name: string;
  readonly version: string;
  readonly description: string;
  readonly hash: string;
  readonly publisher: string;
  readonly publishedAt: string;
  readonly subscriptions: number;
  readonly exports: readonly {
    readonly name: string;
    readonly kind: string;
    readonly description: string;
    readonly pure: boolean;
    readonly streams: readonly { readonly name: string; readonly inputs: readonly PluginField[] }[];
    readonly parameters: readonly PluginField[];
    readonly outputs: readonly PluginField[];
  }[];
}

export interface PluginLog {
  readonly lines: readonly Readonly<Record<'time' | 'peer' | 'kind' | 'text', string>>[];
}

export interface Source {
  readonly name: string;
  readonly type: string;
  readonly stream: string;
  readonly state: string;
  readonly reason?: string;
  readonly accepted: number;
  readonly rejected: number;
  readonly lag?: number;
  readonly lastItemAt?: string;
  readonly warnings: readonly string[];
}

export type Reject = Readonly<Record<'source' | 'position' | 'reason' | 'rejectedAt' | 'opening', string>>;

/** A catalogue, or a region. */
export interface Dataset {
  readonly name: string;
  readonly version: number;
  readonly uploadedAt: string;
  readonly bytes: number;
  readonly subscriptions: number;
  readonly warnings?: readonly string[];
  readonly rows?: number;
  readonly columns?: readonly string[];
  readonly type?: string;
  readonly squareDegrees?: number;
}
