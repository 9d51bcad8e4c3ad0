#!/usr/bin/env node
// One file loads in half the time of the modules that it is made of, and `run` needs none of the hub's.
require(process.argv[2] === 'run' ? '../dist/apps/cli/src/run-bundle.js' : '../dist/apps/cli/src/bundle.js');
