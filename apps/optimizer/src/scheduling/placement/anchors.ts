import { groupServedBy, type PipelineGroup, type Snapshot } from '../../store/index.js';

/** Whether a group runs its stream's ordinary queries, at the stream's own peer. */
function isMain({ home, requires, plugins }: PipelineGroup): boolean {
  return home === null && requires.length === 0 && plugins.length === 0;
}

function onlyPipelineOf(group: PipelineGroup | undefined): string | undefined {
  return group?.pipelines.length === 1 ? group.pipelines[0].id : undefined;
}

/**
 * Finds each connector's anchor, the pipeline that it should run beside so that both can share a commit. Until a stream
 * has such a pipeline, its sources are anchored to the first of them.
 */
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
