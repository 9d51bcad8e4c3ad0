import { SourceMap, type SourceMapPayload } from 'node:module';

/** What stack traces call a plugin's bundle. */
export const BUNDLE_NAME = 'plugin.js';
const FRAME = /^ +at /;
const OWN_FRAME = /^ +at (?:(.*) \()?plugin\.js:(\d+):(\d+)\)?$/;

/** Returns a function that keeps only the plugin's own frames in a trace, and maps them to its source files. */
export function traceMapper(sourceMap: string | undefined): (text: string) => string {
  let map: SourceMap | undefined;
  const mapFrame = (line: string): string[] => {
    const [, name = '<anonymous>', row, column] = OWN_FRAME.exec(line) ?? [];
    if (row === undefined) return [];
    if (sourceMap !== undefined) map ??= new SourceMap(JSON.parse(sourceMap) as SourceMapPayload);
    const origin = map?.findOrigin(Number(row), Number(column));
    return [origin && 'fileName' in origin ? `    at ${name} (${origin.fileName}:${origin.lineNumber})` : line];
  };
  return (text) =>
    text
      .split('\n')
      .flatMap((line, index) => (index > 0 && FRAME.test(line) ? mapFrame(line) : line))
      .join('\n');
}
