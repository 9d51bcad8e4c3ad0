import { defineOperator } from 'starglobe/sdk';
import { addBin, addEmptyBins, newBackground, type Background } from './background.js';
import { Bins } from './bins.js';
import { liMa } from './li-ma.js';

/** What is known of one key. */
interface Track {
  /** The latest bin with a photon. */
  bin: number;
  /** That bin's counts while it is open, and 0 after. */
  counts: number;
  background: Background;
  burst?: { readonly first: number; bins: number; counts: number };
}

/** The keys in the state: the bin that the clock is in, and the start of each track's. */
const NOW = 'now';
const TRACK = 'track ';

export const findBursts = defineOperator({
  description: `Writes an item for each burst, once it is over.

    Photons are counted in bins. The background is the latest bins that were in no burst. A bin is significant if its
    excess over the background reaches sigma by Li and Ma's likelihood ratio, and a burst is a run of such bins. The
    significance is that of one trial, with no allowance for the number of bins searched.

    Nothing is found until the background has all its bins: at the start, after a gap, and after a burst of the longest
    length. Photons must come in the order of their bins; one whose bin has closed is set aside.`,
  clock: 'time',
  inputs: {
    photons: {
      time: { type: 'number', unit: 's', description: 'When the photon arrived.' },
      key: {
        type: 'string',
        optional: true,
        description: 'Each key, such as a source or a detector, is searched by itself.',
      },
    },
  },
  parameters: {
    bin: {
      type: 'number',
      unit: 's',
      description: 'The width of a bin. Bins start at its multiples.',
      default: 1,
      min: 1e-6,
    },
    sigma: { type: 'number', description: 'The significance that a bin needs.', default: 5, min: 0.1 },
    baseline: {
      type: 'integer',
      unit: 'bins',
      description: 'The length of the background.',
      default: 60,
      min: 1,
      max: 100_000,
    },
    gap: {
      type: 'integer',
      unit: 'bins',
      description:
        'So many empty bins in a row mean that nothing was observed, and the background starts anew. Raise it for faint sources.',
      default: 10,
      min: 1,
    },
    longest: {
      type: 'integer',
      unit: 'bins',
      description:
        'A burst ends at this length. The rate is taken to have changed for good, and the background starts anew.',
      default: 300,
      min: 1,
    },
  },
  outputs: {
    key: { type: 'string', optional: true, description: "The photons' key." },
    start: { type: 'number', unit: 's', description: 'The start of its first bin.' },
    end: { type: 'number', unit: 's', description: 'The end of its last bin.' },
    counts: { type: 'integer', description: 'The photons in its bins.' },
    background: { type: 'number', description: 'How many of them the background would explain.' },
    significance: { type: 'number', description: 'Of all its bins together, in sigma.' },
  },
  open({ parameters: { bin: width, sigma, baseline, gap, longest }, state, writer, setTimer }) {
    const bins = new Bins(width);

    function endBurst(track: Track, key: string): void {
      const { burst, background } = track;
      if (!burst) return;
      writer.write({
        key: key || undefined,
        start: bins.startOf(burst.first),
        end: bins.startOf(burst.first + burst.bins),
        counts: burst.counts,
        background: (background.counts * burst.bins) / baseline,
        significance: liMa(burst.counts, background.counts, burst.bins / baseline),
      });
      delete track.burst;
    }

    function closeBin(track: Track, key: string): void {
      const { bin, counts, background } = track;
      track.counts = 0;
      setTimer(bins.startOf(bin + 1 + gap), key);
      if (background.bins < baseline || liMa(counts, background.counts, 1 / baseline) < sigma) {
        endBurst(track, key);
        return addBin(background, counts, baseline);
      }
      const burst = (track.burst ??= { first: bin, bins: 0, counts: 0 });
      burst.bins++;
      burst.counts += counts;
      // If the next bin stays empty, no photon is there to end the burst.
      if (burst.bins < longest) return setTimer(bins.startOf(bin + 2), key);
      endBurst(track, key);
      track.background = newBackground();
    }

    return {
      next({ time, key = '' }) {
        const track = state.get<Track>(TRACK + key);
        // A timer closes a bin before any later photon comes.
        if (track && track.counts > 0 && time >= bins.startOf(track.bin)) return void track.counts++;
        const bin = bins.at(time);
        if (bin < (state.get<number>(NOW) ?? bin)) throw new RangeError(`the bin of the time ${time} has closed`);
        if (track) addEmptyBins(track.background, bin - track.bin - 1, baseline);
        state.set(NOW, bin);
        state.set(TRACK + key, { background: newBackground(), ...track, bin, counts: 1 } satisfies Track);
        setTimer(bins.startOf(bin + 1), key);
      },
      timer(time, key) {
        const track = state.get<Track>(TRACK + key);
        if (!track) return;
        if (track.counts > 0) return closeBin(track, key);
        endBurst(track, key);
        if (time >= bins.startOf(track.bin + 1 + gap)) state.delete(TRACK + key);
      },
      close() {
        for (const name of state.keys().filter((own) => own !== NOW))
          endBurst(state.get<Track>(name) as Track, name.slice(TRACK.length));
      },
    };
  },
});
