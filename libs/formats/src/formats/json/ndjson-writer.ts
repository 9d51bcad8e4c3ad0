import type { Shape } from '#batch';
import { BoundedCache } from '#common';
import { TEXT_FIELD, VALUE_ELEMENT, type ExpectedColumn } from '#plan';
import { isJsonNumber, jsonOf } from '../../text/json-text.js';
import { copyOrConvert, linesWriter, type RowProgram, type FormatWriter } from '../../writing/writer.js';
import { linesOfPackets } from '../avro/packet-lines.js';
import type { PacketWriter } from '../avro/packet.js';

function compileList(members: readonly Shape[], program: RowProgram): void {
  program.text('[');
  members.forEach((member, i) => {
    if (i > 0) program.text(',');
    compileValue(member, program);
  });
  program.text(']');
}

/** Returns a node's children, and the empty lists that the query has put among them. */
function writtenChildren({ withPlaceholders }: Shape): Shape[] {
  return withPlaceholders.filter(({ label }) => !label.placeholder || label.array);
}

/** Whether the node stands for a list without members, rather than being a member. */
function isEmptyList({ label, children }: Shape): boolean {
  return label.array === true && !label.listed && children.length === 0;
}

function compileObject(node: Shape, textKey: string, program: RowProgram): void {
  program.text('{');
  node.fields(textKey, writtenChildren(node)).forEach(({ key, members, isList }, i) => {
    program.text(`${i > 0 ? ',' : ''}${JSON.stringify(key)}:`);
    const present = members.filter((member) => !isEmptyList(member));
    if (isList || present.length === 0) compileList(present, program);
    else compileValue(present[0], program);
  });
  program.text('}');
}

function compileValue(node: Shape, program: RowProgram): void {
  const { leaf, children, label } = node;
  if (label.array) compileList(children, program);
  else if (leaf && children.length <= 1) {
    const { firstCell, type } = leaf;
    program.value(
      copyOrConvert(firstCell, type === 'number' || type === 'untyped' ? isJsonNumber : () => false, (text) =>
        jsonOf(text, type),
      ),
    );
  } else if (writtenChildren(node).length === 0) program.text('null');
  else compileObject(node, TEXT_FIELD, program);
}

const writers = new BoundedCache<FormatWriter>(1000);

/** The writer has no state, so queries with the same columns share it and its programs. */
export function ndjsonWriterFor(expected: readonly ExpectedColumn[]): FormatWriter {
  return writers.get(JSON.stringify(expected), () => createNdjsonWriter(expected));
}

function createNdjsonWriter(expected: readonly ExpectedColumn[]): PacketWriter {
  const write = linesWriter((result, program) => {
    const { name } = result.label;
    const isMissingValue =
      writtenChildren(result).length === 0 && (name === VALUE_ELEMENT || expected.some(({ path }) => path === name));
    if (isMissingValue) program.text(JSON.stringify({ [name]: null }));
    else compileObject(result, result.hasElements ? TEXT_FIELD : name, program);
  });
  return { head: Buffer.alloc(0), write, writePackets: linesOfPackets, close: () => [] };
}
