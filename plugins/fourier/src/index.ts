import { defineAggregate } from 'starglobe/sdk';

/** Photons times frequencies: enough work to be worth a part of its own. */
const TERMS_PER_PART = 200_000;
const PARTS_MAX = 256;
/** Every part gets all the times, and the parts together must stay within what one call may give. */
const COPIED_TIMES_MAX = 2_000_000;

interface Spectrum {
  photons: number;
  peakFrequency: number;
  peakPower: number;
  frequency: number[];
  power: number[];
}

function leahyPower(times: readonly number[], frequency: number): number {
  // The power is the same from any origin, and a mission's clock is too large to multiply without losing the phase.
  const [origin, radiansPerSecond, { length }] = [times[0], 2 * Math.PI * frequency, times];
  let [real, imaginary] = [0, 0];
  for (let i = 0; i < length; i++) {
    const phase = radiansPerSecond * (times[i] - origin);
    real += Math.cos(phase);
    imaginary += Math.sin(phase);
  }
  return (2 * (real * real + imaginary * imaginary)) / length;
}

function withPeak(photons: number, frequency: number[], power: number[]): Spectrum {
  const peak = power.reduce((best, own, i) => (own > power[best] ? i : best), 0);
  return { photons, peakFrequency: frequency[peak], peakPower: power[peak], frequency, power };
}

export const powerSpectrum = defineAggregate({
  description: `The Rayleigh power of the photons in a window, on an even grid of frequencies.

    For N photons, the power at the frequency f is 2/N times the squared modulus of the sum of exp(2 pi i f t) over their
    times t. This is Leahy's normalisation: Poisson noise has a mean of 2, and follows a chi-squared distribution with
    two degrees of freedom. Times are not binned, and are taken as they are, with no barycentric correction and no
    allowance for gaps. The work grows with photons times frequencies.`,
  pure: true,
  inputs: { time: { type: 'number', unit: 's', description: 'When each photon arrived, in any order.' } },
  parameters: {
    lowest: { type: 'number', unit: 'Hz', description: 'The first frequency.', min: 0 },
    step: {
      type: 'number',
      unit: 'Hz',
      description: "From one frequency to the next. A peak is about one over the window's duration wide.",
      min: 1e-15,
    },
    frequencies: { type: 'integer', description: 'How many there are.', default: 256, min: 1, max: 100_000 },
  },
  outputs: {
    photons: { type: 'integer', description: 'How many went into it.' },
    peakFrequency: { type: 'number', unit: 'Hz', description: 'The first frequency with the highest power.' },
    peakPower: { type: 'number', description: 'The power there.' },
    frequency: { type: 'number', list: true, unit: 'Hz', description: 'The grid.' },
    power: { type: 'number', list: true, description: 'The power at each frequency.' },
  },
  call({ time }, { lowest, step, frequencies }) {
    if (time.length === 0) return undefined;
    const grid = Array.from({ length: frequencies }, (_, i) => lowest + i * step);
    const power = grid.map((frequency) => leahyPower(time, frequency));
    return withPeak(time.length, grid, power);
  },
  // The parts depend on nothing but the call, so the result is the same on any number of workers.
  split({ time: { length: photons } }, { lowest, step, frequencies }) {
    const wanted = Math.min((photons * frequencies) / TERMS_PER_PART, COPIED_TIMES_MAX / photons, PARTS_MAX);
    const size = Math.ceil(frequencies / Math.max(1, Math.floor(wanted)));
    return Array.from({ length: Math.ceil(frequencies / size) }, (_, part) => ({
      parameters: { lowest: lowest + part * size * step, frequencies: Math.min(size, frequencies - part * size) },
    }));
  },
  merge(parts) {
    if (parts.length === 0) return undefined;
    const [grid, power] = [parts.flatMap((part) => part.frequency), parts.flatMap((part) => part.power)];
    return withPeak(parts[0].photons, grid, power);
  },
});
