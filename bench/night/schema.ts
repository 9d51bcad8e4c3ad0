/* The layout of Rubin's alerts in schema 11.0: the same records, with fields of the same types in the same order. */

/** A capital letter stands for a field that may be null. */
const TYPES: Readonly<Record<string, string>> = {
  b: 'boolean',
  d: 'double',
  f: 'float',
  i: 'int',
  l: 'long',
  s: 'string',
};

export interface RecordSchema {
  readonly type: 'record';
  readonly name: string;
  readonly fields: { name: string; type: string | ['null', string] }[];
}

/** `letters` has one for each field. Only the fields that filters read have their real names, which are given by place. */
function recordOf(name: string, letters: string, names: Readonly<Record<number, string>>): RecordSchema {
  const fields = Array.from(letters, (letter, place): RecordSchema['fields'][number] => {
    const type = TYPES[letter.toLowerCase()];
    return { name: names[place] ?? `${name}Field${place}`, type: letter in TYPES ? type : ['null', type] };
  });
  return { type: 'record', name, fields };
}

export const SOURCE = recordOf(
  'diaSource',
  'lliLLLddFdFFfFfFBFFBBBFFFFFiBBBFFDFDFFFFFFiBFFFFFFFiFFBBBFFFFFFFFBBBBFFSBBdDiBBBBBBBBBBBBBBBBBBBBB',
  {
    0: 'diaSourceId',
    2: 'detector',
    3: 'diaObjectId',
    6: 'midpointMjdTai',
    7: 'ra',
    9: 'dec',
    22: 'snr',
    23: 'psfFlux',
    69: 'extendedness',
    70: 'reliability',
    71: 'band',
  },
);

export const FORCED_SOURCE = recordOf('diaForcedSource', 'llddliFFdFFSdD', {});

export const OBJECT = recordOf(
  'diaObject',
  'lddFdFFFFFiFFFFFiFFFFFiFFFFFiFFFFFiFFFFFiFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFDDi',
  {},
);

/** The records of solar-system objects are always null here, so they have one field. */
export const ALERT = {
  type: 'record',
  name: 'alert',
  fields: [
    { name: 'diaSourceId', type: 'long' },
    { name: 'observation_reason', type: ['null', 'string'] },
    { name: 'target_name', type: ['null', 'string'] },
    { name: 'diaSource', type: SOURCE },
    { name: 'prvDiaSources', type: ['null', { type: 'array', items: SOURCE.name }] },
    { name: 'prvDiaForcedSources', type: ['null', { type: 'array', items: FORCED_SOURCE }] },
    { name: 'diaObject', type: ['null', OBJECT] },
    { name: 'ssSource', type: ['null', recordOf('ssSource', 'l', {})] },
    { name: 'mpc_orbits', type: ['null', recordOf('mpc_orbits', 'l', {})] },
    { name: 'cutoutDifference', type: ['null', 'bytes'] },
    { name: 'cutoutScience', type: ['null', 'bytes'] },
    { name: 'cutoutTemplate', type: ['null', 'bytes'] },
  ],
};

/** Rubin's registry gives version 11.0 this id. */
export const SCHEMA_ID = 1100;
