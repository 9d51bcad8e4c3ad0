import type { ResultLayout } from '#plan';
import { FORMATS } from '../format-list.js';
import type { WriteSupport } from '../format.js';
import type { FormatWriter, WriterOptions } from '../writing/writer.js';
import { decodingPackets } from './packet-writing.js';

type Name = keyof typeof FORMATS;
export type OutputFormat = { [Own in Name]: (typeof FORMATS)[Own] extends { writing: object } ? Own : never }[Name];

export const OUTPUT_FORMATS = (Object.keys(FORMATS) as Name[]).filter(
  (name): name is OutputFormat => 'writing' in FORMATS[name],
);

function writingOf(format: OutputFormat): WriteSupport {
  return FORMATS[format].writing;
}

export function aboutFormat(format: OutputFormat): { title: string; mediaType: string; extension: string } {
  const { title, mediaType } = FORMATS[format];
  return { title, mediaType, extension: writingOf(format).extension ?? format };
}

export function isBinary(format: OutputFormat): boolean {
  return writingOf(format).isBinary === true;
}

export function isTyped(format: OutputFormat): boolean {
  return writingOf(format).isTyped === true;
}

export function canBeLive(format: OutputFormat): boolean {
  return !writingOf(format).needsCount;
}

export function createWriter(format: OutputFormat, layout: ResultLayout, options: WriterOptions): FormatWriter {
  const writer = writingOf(format).create(layout, { ...options, isLive: options.isLive && canBeLive(format) });
  return format === 'tar' ? writer : decodingPackets(writer, !isBinary(format));
}
