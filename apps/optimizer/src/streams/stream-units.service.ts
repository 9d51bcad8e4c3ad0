import { Injectable } from '@nestjs/common';
import { Refusal } from '#control';
import { InputError, StreamUnits, type UnitDeclaration } from '#formats';
import { Metastore } from '../store/metastore.js';
import { StreamRow } from '../store/entities.js';
import { PreparationService } from '../store/preparation.service.js';
import { SamplingService } from '../sampling/sampling.service.js';

/** Keeps the units and frames of each stream's columns, so that all gateways and sources hold items to the same ones. */
@Injectable()
export class StreamUnitsService {
  constructor(
    private readonly metastore: Metastore,
    private readonly preparations: PreparationService,
    private readonly sampling: SamplingService,
  ) {}

  /** Adds the declarations to those of the stream with this topic, unless one disagrees. Returns those that hold. */
  settle(topic: string, declarations: readonly UnitDeclaration[]): Promise<UnitDeclaration[]> {
    return this.preparations.exclusively(async ({ streams }, preparation) => {
      const stream = [...streams.values()].find((candidate) => candidate.topic === topic);
      if (!stream) throw new Refusal(503, 'The stream has just been removed or made anew. Try again.');
      const { name } = stream;
      const units = new StreamUnits();
      // A stream may have items from before the catalogue kept units. Its newest record then stands for them.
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
