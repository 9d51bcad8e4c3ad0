#!/usr/bin/env node
// One file loads in half the time of the modules that it is made of.
require('../dist/apps/cli/src/bundle.js');
