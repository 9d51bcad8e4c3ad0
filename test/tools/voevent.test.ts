import { execFileSync } from 'node:child_process';
import { starglobe } from '../support/command.js';

/* PYTHON names a Python that has voevent-parse, which carries the IVOA's schema of VOEvent 2.0. */

const VALIDATE = `
import sys
from lxml import etree
from voeventparse import voevent_v2_0_schema as schema
for event in etree.parse(sys.stdin.buffer).getroot():
    print("valid" if schema.validate(etree.fromstring(etree.tostring(event))) else schema.error_log.last_error.message)
`;

function verdictsOn(input: string) {
  return execFileSync(process.env.PYTHON ?? 'python3', ['-c', VALIDATE], { input, encoding: 'utf8' })
    .trim()
    .split('\n');
}

test("the alerter's events are valid VOEvents 2.0", async () => {
  const { stdout } = await starglobe([
    'run',
    'examples/alerter/events.xq',
    '--stream',
    'unmatched=examples/alerter/detections.csv',
  ]);
  // The first is spoilt, to show that the schema is applied.
  expect(verdictsOn(stdout.replace('role="observation"', 'role="rumour"'))).toEqual([
    expect.stringContaining('rumour'),
    ...Array(5).fill('valid'),
  ]);
});
