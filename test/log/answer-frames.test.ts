import fc from 'fast-check';
import { AnswerFrames } from '../../libs/kafka/src/connections/answer-frames.js';
import { SEED } from '../formats/support/arbitraries.js';

/** Reads as a socket does: into the Buffer that it is given, and no more than has arrived. */
function receive(bytes: Buffer, arrivals: readonly number[]) {
  const frames: Buffer[] = [];
  const faults: string[] = [];
  const reader = new AnswerFrames({
    onBytes: () => undefined,
    onFrame: (frame) => frames.push(frame),
    onFault: (reason) => faults.push(reason),
  });
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const target = reader.buffer();
    const count = bytes.copy(target, 0, at, at + arrivals[turn % arrivals.length]);
    at += count;
    if (!reader.callback(count, target)) break;
  }
  return { frames, faults };
}

function frameOf(length: number): Buffer {
  const frame = Buffer.alloc(4 + length, `${length} bytes`);
  frame.writeUInt32BE(length);
  return frame;
}

test('answers of any size come out whole, wherever the reads end', () => {
  const lengths = fc.array(fc.oneof(fc.nat(9), fc.integer({ min: 16_370, max: 16_400 }), fc.nat(700_000)));
  const arrivals = fc.array(fc.integer({ min: 1, max: 9 }), { maxLength: 4 });
  const property = fc.property(lengths, arrivals, fc.integer({ min: 2000, max: 70_000 }), (own, small, large) => {
    const sent = own.map(frameOf);
    const { frames, faults } = receive(Buffer.concat(sent), [...small, large]);
    expect(faults).toEqual([]);
    expect(frames.map((frame, i) => frame.equals(sent[i]))).toEqual(sent.map(() => true));
  });
  fc.assert(property, { seed: SEED, numRuns: 100 });
});

test("a web server's answer is refused at once", () => {
  const { frames, faults } = receive(Buffer.from('HTTP/1.1 400 Bad Request\r\n\r\n'), [100]);
  expect([frames, faults]).toEqual([[], ["its answer is not a Kafka broker's"]]);
});
