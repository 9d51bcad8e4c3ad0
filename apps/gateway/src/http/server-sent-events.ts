export function event(heading: string, data: string): string {
  return `${heading}\n${data
    .replace(/\n$/, '')
    .split(/\r\n?|\n/)
    .map((line) => `data: ${line}\n`)
    .join('')}\n`;
}
