import { Injectable } from '@nestjs/common';
import { Refusal } from '#control';
import { InputError, StreamUnits, type UnitDeclaration } from '#formats';
import { SamplingService } from '../../planning/index.js';
import { Metastore, PreparationService, StreamRow } from '../../store/index.js';

/** Keeps the units and frames of each stream's columns, so that all gateways and sources hold items to the same. */
@Injectable()
export class StreamUnitsService {
  constructor(
    private readonly metastore: Metastore,
    private readonly preparations: PreparationService,
    private readonly sampling: SamplingService,
  ) {}

  /** Adds the declarations to those of the stream with this topic, unless one disagrees. Returns all that hold. */
  settle(topic: string, declarations: readonly UnitDeclaration[]): Promise<UnitDeclaration[]> {
    return this.preparations.exclusively(async ({ streams }, preparation) => {
      const stream = [...streams.values()].find((candidate) => candidate.topic === topic);
      if (!stream) throw new Refusal(503, 'The stream has just been removed or made anew. Try again.');
      const { name } = stream;
      const units = new StreamUnits();
      // Version 0.1.0 stored no units, so a stream may have items but no units. Its newest record then gives them.
      units.add(stream.units ?? preparation.fetched(`units of ${topic}`, () => this.sampling.unitsOf(stream)), name);
      try {
        units.add(declarations, name);
      } catch (error) {
        // The caller finds the disagreement in the answer, and can name its input.
        if (!(error instanceof InputError)) throw error;
      }
      const held = units.declarations;
      if (held.length !== stream.units?.length)
        await this.metastore.change((manager) => manager.update(StreamRow, { name }, { units: held }));
      return held;
    });
  }
}
