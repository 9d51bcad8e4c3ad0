import type { Retention } from '#common';
import type { Sentinel } from '#formats';
import type { ColumnSpec, TimeSettings } from '#plan';
import type { HiddenViews, Privacy } from './access.js';

export interface StreamSettings extends TimeSettings, Privacy {
  readonly peer?: string;
  readonly partitions: number;
  readonly key?: string;
  /** A DTD or an XML Schema document. */
  readonly schema?: string;
  readonly columns?: readonly ColumnSpec[];
  /** The values that count as missing in the items that are published from now on. */
  readonly missing?: readonly Sentinel[];
  readonly retention: Retention;
  /** The name that the rule which writes this stream gives its events. */
  readonly eventType?: string;
  readonly owner?: string;
}

export type StreamRequest = Partial<Omit<StreamSettings, 'retention'>> & { readonly retention?: Partial<Retention> };

export interface StreamInfo extends StreamSettings {
  readonly name: string;
  readonly topic: string;
  /** The subscription whose results the stream is: a named subscription, or a plan's operator. */
  readonly producer?: string;
}

export interface StreamChange extends HiddenViews {
  readonly stream: StreamInfo;
  readonly isNew: boolean;
  /** False if the stream had these settings already. */
  readonly hasChanged: boolean;
}

export interface StatisticsInfo {
  readonly itemsPerSecond: number;
  readonly bytesPerItem: number;
  readonly itemsSeen: number;
  /** Whether the statistics are renewed from samples of the live stream. */
  readonly live: boolean;
  readonly histograms: readonly { readonly path: string; readonly bounds: readonly number[] }[];
}
