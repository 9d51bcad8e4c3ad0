import type { Group, Snapshot } from '../store/snapshot.js';
import { groupServedBy } from '../connectors/sharing-keys.js';

/** The group that runs a stream's ordinary queries, at the stream's own peer. */
function isMain({ home, requires, plugins }: Group): boolean {
  return home === null && requires.length === 0 && plugins.length === 0;
}

function onlyPipelineOf(group: Group | undefined): string | undefined {
  return group?.pipelines.length === 1 ? group.pipelines[0].id : undefined;
}

/** By connector, the pipeline that it can be fused with. Until a stream has one, its sources keep to the first of them. */
export function anchorsOf(snapshot: Snapshot): Map<string, string> {
  const anchors = new Map<string, string>();
  for (const connector of snapshot.connectors.values()) {
    const anchor = onlyPipelineOf(groupServedBy(connector, snapshot));
    if (anchor !== undefined) anchors.set(connector.id, anchor);
  }
  const mainGroups = [...snapshot.groups.values()].filter(isMain);
  const byStream = new Map(mainGroups.map((group) => [group.stream.name, onlyPipelineOf(group)]));
  for (const [, { pipeline, definition }] of [...snapshot.sources].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const anchor = byStream.get(definition.stream);
    if (anchor === undefined) byStream.set(definition.stream, pipeline);
    else anchors.set(pipeline, anchor);
  }
  return anchors;
}
