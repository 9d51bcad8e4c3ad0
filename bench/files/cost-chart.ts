const SIZE = { width: 640, height: 300, left: 56, right: 32, top: 44, bottom: 48 };

/** Points of a number of subscriptions and their time, as a multiple of the time of one. */
export function costChart(points: readonly (readonly [count: number, ratio: number])[]): string {
  const { width, height, left, right, top, bottom } = SIZE;
  const decades = Math.ceil(Math.log10(Math.max(...points.map(([count]) => count))));
  const most = Math.ceil(Math.max(...points.map(([, ratio]) => ratio)));
  const x = (count: number): number => Math.round(left + (Math.log10(count) / decades) * (width - left - right));
  const y = (ratio: number): number => Math.round(height - bottom - (ratio / most) * (height - top - bottom));
  const text = (atX: number, atY: number, anchor: string, words: string): string =>
    `<text x="${atX}" y="${atY}" text-anchor="${anchor}">${words}</text>`;
  const ratios = Array.from({ length: most + 1 }, (_, ratio) => ratio).filter(
    (ratio) => ratio % Math.ceil(most / 6) === 0,
  );
  const counts = Array.from({ length: decades + 1 }, (_, decade) => 10 ** decade);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="13" fill="#222">`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    text(left, 22, 'start', 'Time for a million photons, as a multiple of the time of one query'),
    ...ratios.map(
      (ratio) =>
        `<path d="M${left} ${y(ratio)}H${width - right}" stroke="#ddd"/>${text(left - 10, y(ratio) + 4, 'end', `${ratio}`)}`,
    ),
    ...counts.map((count) => text(x(count), height - bottom + 18, 'middle', count.toLocaleString('en'))),
    text((left + width - right) / 2, height - 10, 'middle', 'Distinct cone queries'),
    `<polyline points="${points.map(([count, ratio]) => `${x(count)},${y(ratio)}`).join(' ')}" fill="none" stroke="#1f62b4" stroke-width="2"/>`,
    ...points.map(
      ([count, ratio]) =>
        `<circle cx="${x(count)}" cy="${y(ratio)}" r="4" fill="#1f62b4"/>${text(Math.max(left + 12, x(count) - 4), y(ratio) - 10, 'middle', ratio.toFixed(1))}`,
    ),
    '</svg>\n',
  ].join('\n');
}
