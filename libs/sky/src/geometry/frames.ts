import { cross, dot, toAngles, toVector, type Vector } from './sphere.js';

/** Another system of longitude and latitude, given by where its origin and its north pole are in the ICRS. */
export class Frame {
  readonly #axes: readonly [Vector, Vector, Vector];

  constructor(origin: Vector, pole: Vector) {
    this.#axes = [origin, cross(pole, origin), pole];
  }

  fromIcrs(ra: number, dec: number): [lon: number, lat: number] {
    const [x, y, z] = this.#axes;
    const point = toVector(ra, dec);
    return toAngles([dot(x, point), dot(y, point), dot(z, point)]);
  }

  toIcrs(lon: number, lat: number): [ra: number, dec: number] {
    const [x, y, z] = this.#axes;
    const point = toVector(lon, lat);
    const along = (i: number): number => dot([x[i], y[i], z[i]], point);
    return toAngles([along(0), along(1), along(2)]);
  }
}

/** The IAU's galactic frame of 1958, carried to the ICRS by way of FK5, as astropy does. */
export const GALACTIC = new Frame(
  toVector(266.4049882865447, -28.93617776179147),
  toVector(192.85947789477606, 27.128252414968028),
);

/** The mean ecliptic and equinox of J2000 (IAU 2006), with the frame bias. */
export const ECLIPTIC = new Frame(
  toVector(359.9999959443933, 4.615870597715376e-6),
  toVector(269.9999852977778, 66.56071866138889),
);
