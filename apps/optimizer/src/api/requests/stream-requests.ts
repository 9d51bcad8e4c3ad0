import { Injectable } from '@nestjs/common';
import type { OptimizerApi } from '#control';
import { StatisticsService } from '../../planning/index.js';
import { SourcesService } from '../connectors/sources.service.js';
import { DdlService } from '../streams/ddl.service.js';
import { StreamAdminService } from '../streams/stream-admin.service.js';
import { StreamUnitsService } from '../streams/stream-units.service.js';

/** Answers the requests about streams and their sources, and SQL's CREATE and DROP. */
@Injectable()
export class StreamRequests {
  constructor(
    private readonly streams: StreamAdminService,
    private readonly units: StreamUnitsService,
    private readonly statistics: StatisticsService,
    private readonly sources: SourcesService,
    private readonly statements: DdlService,
  ) {}

  readonly api = {
    putStream: ({ name, settings, caller }) => this.streams.put(name, settings, caller),
    getStream: ({ name, caller }) => this.streams.get(name, caller),
    getReadableStream: ({ name, caller }) => this.streams.getReadable(name, caller),
    listStreams: ({ caller, ...page }) => this.streams.list(page, caller),
    noteStreamEnd: () => Promise.resolve(),
    deleteStream: ({ name, caller }) => this.streams.delete(name, caller),
    settleUnits: ({ topic, declarations }) => this.units.settle(topic, declarations),
    getStatistics: ({ name, caller }) => this.statistics.get(name, caller),
    putStatistics: ({ name, statistics, isFixed, caller }) => this.statistics.put(name, statistics, isFixed, caller),
    putSource: ({ name, source, privacy, caller }) => this.sources.put(name, source, privacy, caller),
    getSource: ({ name, caller }) => this.sources.get(name, caller),
    listSources: ({ caller, ...page }) => this.sources.list(page, caller),
    deleteSource: ({ name, caller }) => this.sources.delete(name, caller),
    rejectsOf: ({ stream, caller }) => this.sources.rejectsOf(stream, caller),
    runStatement: ({ caller, ...request }) => this.statements.run(request, caller),
  } satisfies Partial<OptimizerApi>;
}
