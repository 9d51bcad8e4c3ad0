const { readFileSync } = require('node:fs');
const { default: Sequencer } = require('@jest/test-sequencer');

/** The files that take longest in their projects. */
const LONGEST = /\/(?:faults|fairness|hub|embedded-hub|failures|examples|law|simulation)\.test\.ts$/;
const STARTS_PROCESSES = /support\/(?:api|command|cluster)\.js/;

/**
 * Jest starts the files that took longest last time first, so that no worker is left alone with one at the end. In a fresh
 * checkout it would go by their sizes, which say little, so this guesses their times.
 */
module.exports = class extends Sequencer {
  time(test) {
    const source = readFileSync(test.path, 'utf8');
    const guessMs = LONGEST.test(test.path) ? 100_000 : STARTS_PROCESSES.test(source) ? 10_000 : 0;
    return super.time(test) ?? guessMs + source.length / 10;
  }
};
