import { geoEquirectangular, geoPath, geoTransform, type GeoStream } from 'd3-geo';
import { scaleLinear } from 'd3-scale';
import { useId, useMemo, type ReactNode } from 'react';
import { api } from '../api/client.js';
import type { FootprintBox, FootprintAnswer, SkyPosition } from '../api/types.js';
import { useResource } from '../hub/use-resource.js';
import { Axes, type Scale } from '../ui/axes.js';
import { useChoice } from '../ui/choice.js';
import { counted, formatShare } from '../ui/format.js';
import { useSize, type Size } from '../ui/use-size.js';
import type { ResultRow } from './rows.js';
import { landmarksOf, outlinesOf, stripsOf, unwrapped, viewOf, WHOLE_SKY } from './sky-view.js';

const MARGIN = { left: 62, right: 14, top: 6, bottom: 38 };
const TICK_PIXELS = { ra: 80, dec: 50 };
const NEWEST = 5;
const FOOTPRINT_SECONDS = 15;
const NO_FOOTPRINT: FootprintAnswer = { cones: [], boxes: [], polygons: [], regions: [] };

interface MapProps {
  readonly id: string;
  readonly size: Size;
  readonly points: readonly SkyPosition[];
  readonly footprint: FootprintAnswer;
  readonly isWhole: boolean;
}

/** d3-geo cuts shapes at the poles and behind the view's centre, and the scales then place them. */
function drawOutlines(footprint: FootprintAnswer, centre: number, x: Scale, y: Scale): string {
  const inDegrees = geoEquirectangular()
    .rotate([-centre, 0])
    .scale(180 / Math.PI)
    .translate([centre, 0]);
  inDegrees.precision(Math.abs(y.invert(1) - y.invert(0)) / 2);
  const inPixels = geoTransform({
    point(ra, southward) {
      this.stream.point(x(ra), y(-southward));
    },
  });
  const draw = geoPath({ stream: (sink: GeoStream) => inDegrees.stream(inPixels.stream(sink)) });
  return outlinesOf(footprint)
    .map((outline) => draw(outline))
    .join('');
}

function drawBoxes(boxes: readonly FootprintBox[], x: Scale, y: Scale): string {
  return boxes
    .map((box) => `M${x(box.raFrom)} ${y(box.decFrom)}H${x(box.raTo)}V${y(box.decTo)}H${x(box.raFrom)}z`)
    .join('');
}

/** Adds copies of each box at 360° to either side, since the view's right ascensions may pass 0 or 360. */
function withCopies(boxes: readonly FootprintBox[]): FootprintBox[] {
  return boxes
    .map(unwrapped)
    .flatMap((box) => [-360, 0, 360].map((by) => ({ ...box, raFrom: box.raFrom + by, raTo: box.raTo + by })));
}

function useFootprint(path: string | undefined): FootprintAnswer {
  return useResource<FootprintAnswer>(path, FOOTPRINT_SECONDS).answer ?? NO_FOOTPRINT;
}

function SkyMap({ id, size, points, footprint, isWhole }: MapProps): ReactNode {
  const width = size.width - MARGIN.left - MARGIN.right;
  const height = size.height - MARGIN.top - MARGIN.bottom;
  const landmarks = useMemo(() => landmarksOf(footprint), [footprint]);
  const view = isWhole ? WHOLE_SKY : viewOf([...points, ...landmarks], { width, height });
  const { raFrom, raTo, decFrom, decTo } = view;
  const sampled = api`subscriptions/${id}/footprint?raFrom=${raFrom}&raTo=${raTo}&decFrom=${decFrom}&decTo=${decTo}`;
  const { regions } = useFootprint(footprint.regions.length > 0 ? sampled : undefined);

  // East is to the left, as on the sky.
  const x = scaleLinear([raFrom, raTo], [MARGIN.left + width, MARGIN.left]);
  const y = scaleLinear([decFrom, decTo], [MARGIN.top + height, MARGIN.top]);
  const centre = (raFrom + raTo) / 2;
  const dotsOf = (positions: readonly SkyPosition[]): string =>
    positions
      .map(({ ra, dec }) => `M${x(ra - 360 * Math.round((ra - centre) / 360)).toFixed(1)} ${y(dec).toFixed(1)}h0`)
      .join('');
  const raCount = width / TICK_PIXELS.ra;
  const decCount = height / TICK_PIXELS.dec;
  const frame = { x: MARGIN.left, y: MARGIN.top, width, height };
  const clipId = useId();
  const formatRa = (ra: number): string => x.tickFormat(raCount)((ra + 360) % 360);
  return (
    <svg {...size} className="sky" role="img" aria-label={`${counted(points.length, 'result')} on the sky`}>
      <Axes
        x={{ scale: x, ticks: x.ticks(raCount), format: formatRa, title: 'Right ascension (°)' }}
        y={{ scale: y, ticks: y.ticks(decCount), format: y.tickFormat(decCount), title: 'Declination (°)' }}
      />
      <clipPath id={clipId}>
        <rect {...frame} />
      </clipPath>
      <g clipPath={`url(#${clipId})`}>
        {regions.map(({ name, rows }) => (
          <path key={name} className="region" d={drawBoxes(stripsOf(rows, view), x, y)} />
        ))}
        <path
          className="area"
          d={drawOutlines(footprint, centre, x, y) + drawBoxes(withCopies(footprint.boxes), x, y)}
        />
        <path className="points" d={dotsOf(points.slice(0, -NEWEST))} />
        <path className="points newest" d={dotsOf(points.slice(-NEWEST))} />
      </g>
      <rect className="frame" {...frame} />
    </svg>
  );
}

function Legend({
  footprint: { cones, boxes, polygons, regions },
}: {
  readonly footprint: FootprintAnswer;
}): ReactNode {
  const entries = [
    ['points', 'result'],
    ['points newest', 'newest'],
    ...(cones.length + boxes.length + polygons.length > 0 ? [['area', "the query's area"]] : []),
    ...regions.map(({ name, level }) => [
      'region',
      level === undefined ? name : `${name}, ${formatShare(level)} credible`,
    ]),
  ];
  return (
    <ul className="legend">
      {entries.map(([kind, words], i) => (
        <li key={i}>
          <svg width="14" height="14" className="sky" aria-hidden>
            <path className={kind} d={kind.startsWith('points') ? 'M7 7h0' : 'M1 1h12v12H1z'} />
          </svg>
          {words}
        </li>
      ))}
    </ul>
  );
}

interface Props {
  readonly id: string;
  readonly rows: readonly ResultRow[];
  readonly coordinates: readonly [ra: string, dec: string];
}

export function SkyPlot({ id, rows, coordinates: [raPath, decPath] }: Props): ReactNode {
  const [ref, size] = useSize();
  const [zoom, zoomChoice] = useChoice('View', { fit: 'Fitted', whole: 'Whole sky' }, 'fit');
  const footprint = useFootprint(api`subscriptions/${id}/footprint`);
  const points = rows
    .map((row) => ({ ra: row.numberAt(raPath), dec: row.numberAt(decPath) }))
    .filter(({ ra, dec }) => Math.abs(ra) <= 360 && Math.abs(dec) <= 90);
  return (
    <>
      <div className="chart">
        <Legend footprint={footprint} />
        <div className="canvas" ref={ref}>
          {size && <SkyMap {...{ id, size, points, footprint }} isWhole={zoom === 'whole'} />}
        </div>
      </div>
      {zoomChoice}
    </>
  );
}
